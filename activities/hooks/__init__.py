"""The commands that users attach to events."""
