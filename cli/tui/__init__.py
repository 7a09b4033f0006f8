"""The full-screen interface. What `app` imports is on the path to the first key, so the rest loads on a thread."""
