"""One file for each name of `vamp.protocol.flags.Backend`. Its `BACKEND` is the class."""
