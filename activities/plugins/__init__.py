"""Tools that users write as programs."""
