"""Several homes on one Temporal cluster: who is there, and how a request reaches the host of its session."""
