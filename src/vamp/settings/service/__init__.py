"""What a home knows of its service."""
