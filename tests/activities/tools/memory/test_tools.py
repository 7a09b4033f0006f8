import pytest
import yaml

from tests.support.calls import new_call, use
from vamp.activities.tools.builtin.memory_delete import TOOL as DELETE
from vamp.activities.tools.builtin.memory_list import TOOL as LIST
from vamp.activities.tools.builtin.memory_save import TOOL as SAVE
from vamp.activities.tools.builtin.memory_search import TOOL as SEARCH
from vamp.protocol.errors import UsageError
from vamp.scripted import error


async def best(session, query):
    return (await use(session, SEARCH, query=query)).content.splitlines()[0]


@pytest.mark.parametrize(
    ("query", "name"),
    [("how to deploy to production", "deploy"), ("which SQL engine", "database"), ("indentation", "style")],
)
async def test_the_local_model_finds_a_memory_that_shares_no_word(session, memories, saved, local_model, query, name):
    assert memories.matching(query, 5) == {}
    assert await best(session, query) == str(saved[name])


async def test_a_keyword_decides_between_memories_that_mean_the_same(session, memories, saved, local_model):
    tickets = memories.save_all((f"Ticket {number} is about a login bug.", []) for number in range(4410, 4420))
    assert await best(session, "login bug 4417") == str(tickets[7])


async def test_search_follows_saves_and_deletes(session, memories, saved, local_model):
    assert await best(session, "quokka husbandry") == "No memory matches."
    await use(session, SAVE, content="Quokkas are fed at noon.", tags=["zoo"])
    memory = memories.newest()[0]
    assert await best(session, "quokka husbandry") == f"[{memory.id}] Quokkas are fed at noon. #zoo"
    await use(session, DELETE, id=memory.id[:8])
    assert await best(session, "quokka husbandry") == "No memory matches."


async def test_a_change_of_model_embeds_all_again_and_only_then(session, saved, model, remote_model):
    def embedded():
        return [each.body["model"] for each in model.requests if saved["deploy"].content in each.body["input"]]

    for name in ("small", "small", "large", "small"):
        remote_model(name)
        assert await best(session, "rollout") == str(saved["deploy"])
    assert embedded() == ["small", "large"]


async def test_keywords_work_when_the_model_fails(session, saved, model, remote_model):
    model.script = lambda _: error(400, "no such model")
    lines = (await use(session, SEARCH, query="migration")).content.splitlines()
    assert lines[0] == str(saved["database"])
    assert "keyword only" in lines[1] and "no such model" in lines[1]
    asked = len(model.requests)
    assert await best(session, "redis") == str(saved["tests"])
    assert len(model.requests) == asked


async def test_a_retried_delete_succeeds_and_deletes_once(session, memories, saved):
    args = DELETE.parse({"id": saved["style"].id})
    first = await DELETE.run(args, (await new_call(session, "once")))
    saved_again = memories.save(saved["style"].content)
    assert await DELETE.run(args, (await new_call(session, "once"))) == first
    assert saved_again in memories.newest()


@pytest.mark.parametrize("id", ["", "%", "zzz"])
async def test_an_unknown_id_deletes_nothing(session, memories, saved, id):
    with pytest.raises(UsageError, match="No memory has an id"):
        await use(session, DELETE, id=id)
    assert len(memories.newest()) == len(saved)


async def test_a_long_list_says_what_it_leaves_out(session, memories):
    assert (await use(session, LIST)).content == "This project has no memories."
    notes = memories.save_all((f"Note {number}: {'x' * 100}", []) for number in range(1000))
    *lines, last = (await use(session, LIST)).content.splitlines()
    assert lines[0] == str(notes[-1])
    assert last.startswith(f"({1000 - len(lines)} older")


async def test_embeddings_count_if_they_are_paid_for(session, saved, model, remote_model):
    await best(session, "rollout")
    assert "billed" not in [event.type for event in session.events]
    settings, free = yaml.safe_load(session.home.config.read_text()), len(model.requests)
    settings["models"]["vectors"]["price"] = {"input": 2e6, "output": 0}
    session.home.config.write_text(yaml.safe_dump(settings))
    del session.config
    await best(session, "rollout")
    assert session.log.tree.spent.cost == 2 * (len(model.requests) - free) > 0
