"""The files that both the client and the service use: the home, settings, session files, downloaded programs."""
