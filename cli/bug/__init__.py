"""`vamp bug`: a report with no secrets in it, and the ways to file it."""
