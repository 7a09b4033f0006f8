"""The session log: the exporter, and the journal of effects."""
