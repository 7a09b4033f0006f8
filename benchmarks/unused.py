"""What the git, LSP, memory, web, MCP and plugin tools add to a worker's start and memory when nothing uses them."""

import gc
import time
from importlib import import_module

import psutil

CORE = ("models.reply", "sandbox.commands", "gate.gate", "workspace.checkpoints.turns", "steps.host")
OPTIONAL = ("tools.lsp.edits", "tools.memory.recall", "tools.mcp.tools", "tools.plugins")


def cost() -> tuple[float, int]:
    return time.process_time(), psutil.Process().memory_info().rss


def main() -> None:
    gc.disable()  # as in the worker
    for name in ("temporalio.worker", *(f"vamp.activities.{name}" for name in CORE)):
        import_module(name)
    before = cost()
    for name in OPTIONAL:
        import_module(f"vamp.activities.{name}")
    import_module("vamp.activities.tools.registry").builtin_tools()  # the core's tools too, so this errs high
    for what, core, whole in zip(("start", "memory"), before, cost(), strict=True):
        print(f"{what}: +{whole / core - 1:.1%} (target: under 10%)")


if __name__ == "__main__":
    main()
