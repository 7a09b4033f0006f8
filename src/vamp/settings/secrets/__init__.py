"""What counts as a secret, where secrets are found, and the one mask that keeps them out of records."""
