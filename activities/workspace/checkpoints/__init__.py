"""What the files were before each turn, so that it can be undone, and worktrees that start from them."""
