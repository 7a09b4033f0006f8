"""The activities that a workflow schedules, one function for each action of `vamp.protocol.steps`."""
