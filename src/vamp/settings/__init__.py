"""What the user has set up: the home, configuration, trust, models, and the programs that vamp installs."""
