"""Serves the Agent Client Protocol, so that an editor can drive sessions."""
