"""`vamp acp`, driven by the SDK's own client."""

import asyncio
import base64
import io
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.driver import EXECUTABLE, run, said
from tests.support.faults import held_command, kill
from tests.support.waiting import PATIENCE, wait_for
from tests.worker.unattended.support import Held, play_by, task_of
from vamp.activities.workspace.files.diffs import diff
from vamp.cli.acp.content import diff_content
from vamp.scripted import Reply, call, error


class Editor:
    def __init__(self):
        self.updates, self.questions, self.answers = [], asyncio.Queue(), asyncio.Queue()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.questions.put_nowait((tool_call, [option.kind for option in options]))
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=await self.answers.get()))

    async def answer(self, choice):
        question = await asyncio.wait_for(self.questions.get(), PATIENCE)
        if choice:
            self.answers.put_nowait(choice)
        return question

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))

    def say(self, session, text, *blocks):
        prompt = [schema.TextContentBlock(text=text), *blocks]
        return asyncio.create_task(self.agent.prompt(session_id=session, prompt=prompt))

    async def new(self, folder):
        return (await self.agent.new_session(cwd=str(folder), mcp_servers=[])).session_id

    async def sees(self, condition):
        await asyncio.to_thread(wait_for, condition)


@asynccontextmanager
async def editor_of(vamp):
    editor = Editor()
    async with acp.spawn_agent_process(editor, EXECUTABLE, "acp", env=vamp.env, cwd="/") as (agent, process):
        editor.agent, editor.process = agent, process
        assert (await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)).agent_capabilities.load_session
        yield editor


async def test_an_editor_streams_approves_a_diff_and_cancels(vamp, model, workspace):
    (file := workspace / "a.txt").write_text("one\ntwo\n")
    held, picture = held_command(workspace), io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    edit = Reply("Editing.", [("apply_search_replace", {"path": "a.txt", "search": "two", "replace": "2"})], "Hm.")
    todos = call("write_update_todos", todos=[{"id": "1", "description": "Edit", "status": "completed"}])
    model.play(edit, run("touch no"), todos, "Done.", run(held.script))
    async with editor_of(vamp) as editor:
        session = await editor.new(workspace)
        await editor.agent.set_session_mode(session_id=session, mode_id="ask")
        unsaved = schema.TextResourceContents(uri=(workspace / "b.txt").as_uri(), text="unsaved words")
        turn = editor.say(
            session,
            "Edit",
            schema.ResourceContentBlock(name="a.txt", uri=file.as_uri()),
            schema.EmbeddedResourceContentBlock(resource=unsaved),
            schema.ImageContentBlock(data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"),
        )
        asked, kinds = await editor.answer("allow")
        change = asked.content[-1]
        assert (change.path, change.old_text, change.new_text) == (str(file), "one\ntwo\n", "one\n2\n")
        assert kinds == ["allow_once", "allow_always", "reject_once"]
        await editor.answer("deny")
        assert (await turn).stop_reason == "end_turn"
        assert all(part in said(model.requests[0]) for part in ("two", "unsaved words", "image_url"))
        assert (file.read_text(), (workspace / "no").exists()) == ("one\n2\n", False)
        assert (editor.text(), editor.text("agent_thought_chunk")) == ("Editing.Done.", "Hm.")
        ends = [each for each in editor.of("tool_call_update") if each.status in ("completed", "failed")]
        assert [each.status for each in ends] == ["completed", "failed", "completed"]
        assert (ends[0].tool_call_id, ends[0].content) == (asked.tool_call_id, [change])
        assert (editor.of("plan")[0].entries[0].content, editor.of("user_message_chunk")) == ("Edit", [])

        await editor.agent.set_session_mode(session_id=session, mode_id="default")
        turn = editor.say(session, "Wait")
        await asyncio.to_thread(held.wait_until_running)
        await editor.agent.cancel(session_id=session)
        assert (await turn).stop_reason == "cancelled"


async def test_a_session_outlives_the_worker_and_the_editor(vamp, model, workspace):
    rest = Held("half.")

    def pieces():
        yield "First "
        yield rest()

    replies = [lambda: Reply(pieces(), run("rm -rf x; echo ran >> log").calls), lambda: Reply("Done.")]
    model.script = lambda request: replies[request.step]()
    async with editor_of(vamp) as editor:
        session = await editor.new(workspace)
        turn = editor.say(session, "Clean up")
        await editor.sees(editor.text)
        kill(vamp, "worker")
        rest.go.set()
        await editor.answer(None)
        assert editor.text() == "First half."
        editor.process.kill()
        await asyncio.gather(turn, return_exceptions=True)

    async with editor_of(vamp) as editor:
        assert [each.session_id for each in (await editor.agent.list_sessions(cwd=str(workspace))).sessions] == [
            session
        ]
        await editor.agent.load_session(cwd=str(workspace), session_id=session, mcp_servers=[])
        assert (editor.text("user_message_chunk"), editor.text()) == ("Clean up", "First half.")
        await editor.answer("allow")
        await editor.sees(lambda: editor.text().endswith("Done."))
    assert ((workspace / "log").read_text(), editor.process.returncode) == ("ran\n", 0)


async def test_a_plan_and_a_sub_agents_call_are_put_to_the_editor(vamp, model, workspace):
    lead = [call("submit_plan", plan="1. Clean up"), call("spawn_agent", task="clean"), "Done."]
    play_by(model, task_of, lead=lead, clean=[run("rm -rf x; touch cleaned"), "Cleaned."])
    async with editor_of(vamp) as editor:
        session = await editor.new(workspace)
        await editor.agent.set_session_mode(session_id=session, mode_id="plan")
        turn = editor.say(session, "lead")
        assert "1. Clean up" in (await editor.answer("allow"))[0].content[-1].content.text
        asked, _ = await editor.answer("allow")
        assert (await turn).stop_reason == "end_turn"
        assert (asked.title.startswith("A sub-agent"), editor.of("tool_call")[-1].title) == (True, asked.title)
        assert editor.of("current_mode_update")[-1].current_mode_id == "default"
    assert (workspace / "cleaned").exists()


async def test_bad_requests_get_errors_that_name_the_cause(vamp, model, workspace):
    model.play(error(401, "the key was revoked"))
    async with editor_of(vamp) as editor:
        session, audio = await editor.new(workspace), schema.AudioContentBlock(data="", mime_type="audio/wav")
        for request, cause in [
            (lambda: editor.new("relative"), "absolute path"),
            (lambda: editor.agent.load_session(cwd=str(workspace), session_id="zz", mcp_servers=[]), "No session"),
            (lambda: editor.agent.set_session_mode(session_id=session, mode_id="wild"), "no mode"),
            (lambda: editor.say("unknown", "x"), "not found"),
            (lambda: editor.say(session, " "), "prompt is empty"),
            (lambda: editor.say(session, "x", audio), "no other kind"),
            (lambda: editor.say(session, "x"), "revoked"),
        ]:
            with pytest.raises(acp.RequestError, match=cause):
                await request()


@given(*[st.lists(st.sampled_from(["a\n", "\n", "-- x\n", "@@ y\n", "\\ z\n", "+"]), max_size=3).map("".join)] * 2)
def test_a_short_files_diff_comes_back_as_its_two_texts(old, new):
    shown = diff_content(diff("f", old.encode(), new.encode()), {"path": "f"}, "/w")
    assert [(each.path, each.old_text, each.new_text) for each in shown] == [("/w/f", old, new)] * (old != new)
