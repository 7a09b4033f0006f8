"""The user's files: reading and editing, git, checkpoints and worktrees."""
