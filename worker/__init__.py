"""Wiring: the supervisor, the Temporal server and worker, and the socket that clients talk to."""
