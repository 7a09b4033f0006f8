"""Scores a model on a folder of tasks. See README.md here."""
