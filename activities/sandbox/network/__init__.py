"""A session's private network, and its gateway: the one process through which anything enters or leaves it."""
