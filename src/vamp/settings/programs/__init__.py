"""What vamp downloads: programs, language servers and the embedding model."""
