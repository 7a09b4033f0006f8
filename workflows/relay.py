"""Carries a request from one host of a cluster to another, and waits for as long as that one is away."""

from datetime import timedelta

from temporalio import workflow

from vamp.protocol.cluster import RELAY, SERVE, Piece, Pull


@workflow.defn(name=RELAY)
class RelayWorkflow:
    @workflow.run
    async def run(self, pull: Pull | None) -> Piece | None:
        """With nothing to carry, its end shows that the host is there."""
        if pull is None:
            return None
        # Local, so that a worker's death costs a workflow task's few seconds and needs no watchdog.
        piece: Piece | None = await workflow.execute_local_activity(
            SERVE, pull, result_type=Piece, start_to_close_timeout=timedelta(minutes=1)
        )
        return piece
