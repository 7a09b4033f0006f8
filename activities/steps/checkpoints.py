"""When a session takes its checkpoints."""

from vamp.activities.workspace.checkpoints.turns import begin_turn

__all__ = ["begin_turn"]
