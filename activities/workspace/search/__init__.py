"""Finding files: searches, listings and mentions."""
