"""Turns events into Rich renderables, for every interface. All outside text passes through `text.clean`."""
