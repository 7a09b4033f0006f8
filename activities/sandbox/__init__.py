"""Runs commands: once, confined, and under a runner that outlives the worker."""
