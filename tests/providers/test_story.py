"""One whole story on each provider's double, through the real service. The five go through it side by side."""

import json
from contextlib import ExitStack
from dataclasses import replace
from threading import Event

import pytest
from PIL import Image

from tests.activities.tools.mcp.support import configure, unruly
from tests.doubles import FORMATS, Messages, Responses
from tests.support.driver import assert_whole, data_of
from tests.support.faults import kill
from tests.support.waiting import PATIENCE, wait_for
from vamp.activities.tools.mcp.specs import property_name
from vamp.client import Client
from vamp.scripted import Reply, call

WINDOW = 40_000
ADD_TOOLS_IN_A_MESSAGE = (Messages, Responses)  # elsewhere a new tool changes the prompt's beginning
INSTRUCTIONS = "Always list before you echo."
LIST = {"name": "list", "inputSchema": {"type": "object", "properties": {"$top": {"type": "integer"}}}}


def read(*paths):
    return Reply("Reading.", [("read_file", {"path": path}) for path in paths])


class Story:
    def __init__(self, vamp, client, main, other):
        self.vamp, self.main, self.other, self.name = vamp, main, other, type(main).__name__
        self.folder = vamp.cwd / self.name
        self.folder.mkdir()
        for name in "ab":
            (self.folder / f"{name}.txt").write_text(f"The text of {name}.\n")
            (self.folder / f"{name}.log").write_text(f"{name * 99}\n" * 250)
        (self.folder / "tools.json").write_text(json.dumps([LIST]))
        Image.new("RGB", (8, 8), "red").save(self.folder / "red.png")
        self.session = client.new(self.folder, model=self.name, policy="yes")
        self.asked = []  # all but the requests for summaries

    def send(self, text, *replies):
        """The model reasons before each of `replies`, and then before it says that it is done."""
        start, script = len(self.asked), [*replies, Reply("Done.")]

        def answer(request):
            if "Reply with the summary only" in request.text:
                return Reply("So far, files were read.", reasoning="What matters?")
            self.asked.append(request)
            reply = script[min(len(self.asked) - start, len(script)) - 1]
            return replace(reply, reasoning=f"Thought {len(self.asked)}.")

        self.start = start
        self.main.script = self.other.script = answer
        self.session.send(text)

    def finish(self, misses=0):
        """Each request must read the whole of the one before from the cache, but for `misses`."""
        result = self.session.result()
        for double in (self.main, self.other):
            assert (double.refusals, double.losses) == ([], []), self.name
        assert (result.outcome, result.text) == ("done", "Done."), (self.name, result.reason)
        steps = range(max(self.start, 1), len(self.asked))
        missed = [at for at in steps if self.asked[at].cached < self.asked[at - 1].tokens]
        assert len(missed) <= misses, (self.name, missed)
        return self.asked[-1]

    def events(self, type):
        return data_of(self.vamp.events(self.session.id), type)


@pytest.fixture
def stories(vamp):
    with ExitStack() as stack:
        client = stack.enter_context(Client(vamp.home, cwd=vamp.cwd, env=vamp.env))
        stack.callback((vamp.home.root / "mcp.json").unlink, missing_ok=True)
        stories, models = [], {}
        for at, kind in enumerate(FORMATS):
            main, other = stack.enter_context(kind()), stack.enter_context(FORMATS[at - 1]())
            stories.append(story := Story(vamp, client, main, other))
            capabilities = {"context_window": WINDOW, "supports_reasoning": True}
            for name, double in {story.name: main, f"{story.name}-other": other}.items():
                models[name] = double.entry(capabilities=capabilities)
        vamp.configure(models=models)
        yield stories


def each(stories, text, *replies):
    for story in stories:
        story.send(text, *replies)
    return stories


def test_a_whole_story_is_never_refused_and_keeps_its_cache(vamp, stories):
    for chapter in (
        reasoning_and_parallel_calls,
        images,
        a_plan_and_its_approval,
        a_new_mcp_tool,
        a_fork,
        a_killed_worker,
        another_model_and_back,
        compaction_on_request,
        compaction_in_the_middle_of_a_turn,
    ):
        chapter(stories)
    for story in stories:
        assert_whole(vamp.events(story.session.id))
        assert {result["status"] for result in story.events("tool_result")} == {"success"}, story.name


def reasoning_and_parallel_calls(stories):
    for story in each(stories, "Read both.", read("a.txt", "b.txt")):
        last = story.finish()
        assert ["The text of" in result for result in last.of("result")] == [True, True], story.name
        first, second = story.events("assistant_message")
        assert (first["reasoning_content"], second["reasoning_content"]) == ("Thought 1.", "Thought 2."), story.name
        assert second["usage"]["input_tokens"] == last.tokens, story.name


def images(stories):
    for story in each(stories, "Look at @red.png", read("red.png", "a.txt")):
        assert len(story.finish().of("image")) == 2, story.name


def a_plan_and_its_approval(stories):
    for story in stories:
        story.session.configure(mode="plan")
    write = call("write_file", path="new.txt", content="As planned.\n")
    for story in each(stories, "Plan it.", call("submit_plan", plan="Write new.txt."), write):
        story.session.approve(story.vamp.wait_for(story.session.id, "interrupt_request")["id"])
    for story in stories:
        story.finish()
        assert (story.folder / "new.txt").read_text() == "As planned.\n"


def a_new_mcp_tool(stories):
    configure(stories[0].vamp.home, graph=unruly("instructs"))
    for story in each(stories, "List five.", call("graph__list", **{property_name("$top"): 5})):
        last = story.finish(misses=0 if isinstance(story.main, ADD_TOOLS_IN_A_MESSAGE) else 1)
        assert "graph__list" in story.asked[story.start].tools, story.name
        assert last.text.count(INSTRUCTIONS) == 1, story.name
        assert '{"$top": 5}' in last.of("result")[-1], story.name


def a_fork(stories):
    for story in each(stories, "A wrong turn."):
        story.finish()
        story.session.fork(5)
    for story in each(stories, "A better one.", read("a.txt")):
        assert "A wrong turn." not in story.finish(misses=1).text
        assert story.asked[story.start].cached >= story.asked[story.start - 2].tokens, story.name


def a_killed_worker(stories):
    killed = Event()

    def held():
        yield "Half of "
        killed.wait(PATIENCE)

    for story in stories:
        story.send("Go on.", read("b.txt"), Reply(held(), broken="drops"), read("a.txt"))
    wait_for(lambda: all(len(story.asked) == story.start + 2 for story in stories), "all to be half way")
    kill(stories[0].vamp, "worker")
    killed.set()
    for story in stories:
        assert "Half of" not in story.finish().text
        assert story.asked[-2].body == story.asked[-3].body, story.name


def another_model_and_back(stories):
    for story in stories:
        story.session.configure(model=f"{story.name}-other")
    for story in each(stories, "You try.", read("a.txt", "b.txt")):
        last = story.finish(misses=1)
        assert last is story.other.requests[-1]
        assert ("Read both." in last.text, "graph__list" in last.tools, len(last.of("image"))) == (True, True, 2)
        story.session.configure(model=story.name)
    for story in each(stories, "And you again.", read("a.txt")):
        before = [request for request in story.asked[: story.start] if request.model == story.asked[0].model][-1]
        assert story.finish(misses=1) is story.main.requests[-1]
        assert story.asked[story.start].cached >= before.tokens, story.name


def compaction_on_request(stories):
    for story in stories:
        story.session.compact(keep=1)
    for story in each(stories, "What now?", read("a.txt")):
        last = story.finish(misses=1)
        assert [text in last.text for text in ("Read both.", "So far, files", "And you again.")] == [False, True, True]
        assert ("graph__list" in last.tools, last.text.count(INSTRUCTIONS)) == (True, 1), story.name


def compaction_in_the_middle_of_a_turn(stories):
    for story in each(
        stories, "Here is a log:\n" + "A line of it.\n" * 6000, read("a.log"), read("b.log"), read("a.txt")
    ):
        last = story.finish(misses=1)
        assert len(story.events("compaction")) == 2, story.name
        assert last.tokens < WINDOW * 0.9
