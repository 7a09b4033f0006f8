"""What every effect builds on: the log, the journal, and what a tool call means."""
