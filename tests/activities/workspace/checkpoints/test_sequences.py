import pytest

from tests.activities.workspace.checkpoints.sequences import check_sequence


@pytest.mark.parametrize("seed", range(8))
async def test_random_commands_are_undone_to_the_same_bytes_modes_and_refs(session, seed):
    await check_sequence(session, seed)
