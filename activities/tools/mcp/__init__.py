"""Tools of MCP servers. Only `connection` and `results` import the SDK, and they load with the first server."""
