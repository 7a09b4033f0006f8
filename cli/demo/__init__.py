"""`vamp demo`: the real engine and interface, with a scripted model and a scripted user."""
