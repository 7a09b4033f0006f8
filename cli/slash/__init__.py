"""Slash commands, for every interface. `dispatch.submit` takes whatever the user has typed."""
