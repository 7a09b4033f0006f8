"""Every decision: the loop, approvals, limits, branches. Deterministic, no I/O."""
