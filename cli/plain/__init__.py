"""The interfaces that scroll: `vamp run`, pipes, and the prompt of `--plain`."""
