import os

import pytest

from vamp.protocol import events as e
from vamp.protocol.parts import Details
from vamp.scripted import call


async def news(talk):
    """What the model is told now. Once that is recorded, nothing is new, also to a fresh worker."""
    datas = talk.preamble()
    assert talk.preamble() == datas
    await talk.record(*datas)
    assert not talk.preamble()
    talk.restart()
    assert not talk.preamble()
    return datas


def notices(talk):
    return " ".join(notice.text for notice in talk.session.log.feed.take_unseen())


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


async def test_the_prompt_is_short_and_a_mode_or_a_profile_is_appended(talk, workspace):
    (coder,) = await news(talk)
    assert str(workspace) in coder.content and "submit_plan" not in coder.content
    assert len(coder.content) < 1600
    await talk.record(e.ModeSwitch(mode="plan"))
    (planner,) = await news(talk)
    assert isinstance(planner, e.Reminder) and "submit_plan" in planner.content
    talk.configure(sections={"profiles": {"planner": {"prompt": "Plan like a general."}}})
    (own,) = await news(talk)
    assert isinstance(own, e.Reminder) and "Plan like a general." in own.content and "submit_plan" in own.content
    await talk.record(e.ModeSwitch(mode="normal"))
    (back,) = await news(talk)
    assert "Plan mode has ended" in back.content and "Carry the task through" in back.content


async def test_a_session_that_begins_in_plan_mode_has_it_in_its_prompt(talk):
    talk.configure(sections={"profiles": {"planner": {"prompt": "Plan like a general."}}})
    await talk.record(e.ModeSwitch(mode="plan"))
    (prompt,) = await news(talk)
    assert prompt.content.startswith("Plan like a general.") and "submit_plan" in prompt.content


async def test_a_sub_agent_is_told_to_report(talk):
    talk.session.log.tree.start.parent = "another"
    assert "full report" in (await news(talk))[0].content


async def test_instructions_come_from_the_user_then_the_repository_then_the_workspace(talk, workspace):
    (workspace / ".git").mkdir()
    write(workspace.parent / "AGENTS.md", "OUTSIDE")
    write(talk.session.home.root / "AGENTS.md", "MINE")
    write(workspace / "AGENTS.md", "REPOSITORY")
    write(workspace / "CLAUDE.md", "PASSED OVER")
    write(workspace / "app/CLAUDE.md", "APP")
    talk.session.options.cwd = str(workspace / "app")
    (prompt,) = await news(talk)
    said = [line for line in prompt.content.splitlines() if line.isupper()]
    assert said == ["MINE", "REPOSITORY", "APP"]


async def test_a_subfolders_instructions_are_appended_once_the_agent_works_there(talk, workspace):
    for folder in ("a b", "a b/deep", "seen", "elsewhere"):
        write(workspace / folder / "AGENTS.md", f"Rule of {folder}.")
    talk.answer(call("look", path="a b/deep/new.py"))
    await talk.results(await talk.step("go"), details=Details(seen={str(workspace / "seen/x.py"): "stamp"}))
    assert "Rule of" not in str(talk.sent)
    reminders = await news(talk)
    assert {type(each) for each in reminders} == {e.Reminder}
    assert [each.content.splitlines()[-2] for each in reminders] == [
        "Rule of a b.",
        "Rule of a b/deep.",
        "Rule of seen.",
    ]
    write(workspace / "seen/AGENTS.md", "A newer rule.")
    assert "A newer rule." in (await news(talk))[0].content


async def test_an_edit_is_appended_and_so_is_a_removal(talk, workspace):
    write(workspace / "AGENTS.md", "One.")
    await news(talk)
    for text in ("Two.", "One."):
        write(workspace / "AGENTS.md", text)
        (reminder,) = await news(talk)
        assert isinstance(reminder, e.Reminder) and text in reminder.content
    (workspace / "AGENTS.md").unlink()
    assert "is gone" in (await news(talk))[0].content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_instructions_as_people_save_them(talk, workspace, encoding):
    (workspace / "AGENTS.md").write_bytes("Café\r\nrules\r\n".encode(encoding))
    assert ">\nCafé\nrules\n<" in (await news(talk))[0].content


@pytest.mark.parametrize(("target", "told"), [("../diary.md", False), (".env", False), ("docs/rules.md", True)])
async def test_a_link_counts_only_if_it_leads_to_a_document_in_the_project(talk, workspace, target, told):
    write(workspace / target, "LINKED")
    (workspace / "AGENTS.md").symlink_to(target)
    assert ("LINKED" in (await news(talk))[0].content) == told
    assert ("is ignored" in notices(talk)) != told


async def test_a_linked_folder_outside_the_project_is_not_read(talk, workspace):
    write(workspace.parent / "private/AGENTS.md", "PRIVATE")
    (workspace / "link").symlink_to("../private")
    talk.answer(call("look", path="link/x"))
    await talk.results(await talk.step("go"))
    assert not await news(talk)


async def test_a_pipe_or_a_huge_file_holds_nothing_up(talk, workspace):
    os.mkfifo(workspace / "AGENTS.md")
    write(talk.session.home.root / "AGENTS.md", "x" * 500_000)
    assert len((await news(talk))[0].content) < 70_000
    said = notices(talk)
    assert "not a regular file" in said and "first 64,000 characters" in said


async def test_a_persona_takes_the_place_of_the_role(talk):
    await news(talk)
    write(talk.session.home.root / "personas/pirate.md", "Talk like a pirate.")
    talk.session.options.persona = "pirate"
    assert (await news(talk))[0].content.startswith("Talk like a pirate.")
