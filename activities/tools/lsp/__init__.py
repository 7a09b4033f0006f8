"""Code intelligence: language servers, and a symbol index where there is none."""
