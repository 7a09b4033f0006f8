"""What the service does for each request. Every module here is loaded, and its `@route`s served."""
