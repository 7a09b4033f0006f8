"""Reads and searches the web, from the worker: commands have no network unless the user grants it."""
