"""Everything between a session's events and a provider."""
