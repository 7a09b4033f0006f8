"""Git, as vamp itself runs it."""
