"""Everything that crosses a boundary between processes, workflows and files. No I/O."""
