"""Decides whether a tool call runs, asks first, or is refused."""
