"""One file a tool. A module with a `TOOL` is on offer."""
