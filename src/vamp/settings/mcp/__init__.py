"""The user's MCP servers, and signing in to them."""
