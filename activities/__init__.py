"""Every effect: model calls, tools, sandboxes, the session log."""
