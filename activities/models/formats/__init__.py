"""How a conversation goes over the wire, and how a reply comes back: one file a format."""
