"""The effects of races and scheduled runs."""
