import pytest

from tests.activities.gate.files import put
from tests.support.calls import use
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.load_skill import TOOL
from vamp.protocol.errors import UsageError
from vamp.settings.extensions import custom_commands, persona, skills


def test_a_persona_is_built_in_named_or_a_file(home, workspace):
    put(workspace / ".vamp/personas/Pirate.md", "Say arr.")
    put(workspace / "mine.txt", "Be brief.")
    assert "software architect" in persona(home, workspace, "architect")
    assert [persona(home, workspace, name) for name in ("pirate", "mine.txt")] == ["Say arr.", "Be brief."]
    with pytest.raises(UsageError, match="Did you mean `architect`"):
        persona(home, workspace, "architekt")
    with pytest.raises(UsageError, match="No such file"):
        persona(home, workspace, "./gone.md")


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("Fix $ARGUMENTS now", r"a\1 $ARGUMENTS", r"Fix a\1 $ARGUMENTS now"),
        ("$ARGUMENTS[1], $ARGUMENTS[0]$ARGUMENTS[2] for $1", "a 'b c'", "b c, a for $1"),
        ("Say $ARGUMENTS[0]", "it's so", "Say it's"),
        ("Tidy up", "the tests", "Tidy up\n\nthe tests"),
        ("Tidy up", "", "Tidy up"),
    ],
)
def test_a_command_takes_arguments(home, workspace, text, arguments, expected):
    put(workspace / ".vamp/commands/go.md", f"---\ndescription: Goes\n---\n{text}\n")
    command = custom_commands(home, workspace)["go"]
    assert (command.description, command.expand(arguments)) == ("Goes", expected)


def test_the_users_command_beats_the_projects_which_beats_the_built_in(home, workspace):
    assert custom_commands(home, workspace)["review"].expand("main").endswith("\n\nmain")
    for root, text in ((workspace / ".vamp", "Theirs"), (home.root, "Mine")):
        put(root / "commands/review.md", text)
        assert custom_commands(home, workspace)["review"].expand("") == text


@pytest.mark.parametrize("secret", ["../outside.md", ".env"])
def test_a_projects_link_reaches_no_secret(home, workspace, secret):
    for name in ("commands/a.md", "personas/a.md", "skills/a/SKILL.md"):
        (link := workspace / ".vamp" / name).parent.mkdir(parents=True)
        link.symlink_to(put(workspace / secret, "hunter2"))
    command, warnings = custom_commands(home, workspace)["a"], []
    assert "hunter2" not in command.description
    assert skills(home, workspace, warnings.append) == []
    assert "this link leads" in warnings[0]
    for read in (lambda: command.expand(""), lambda: persona(home, workspace, "a")):
        with pytest.raises(UsageError, match="this link leads"):
            read()


def test_skills_may_be_shared_with_another_agent_by_a_link(home, workspace):
    put(workspace / ".other/skills/pdf/SKILL.md", "# Fill in PDF forms\nSteps.")
    (workspace / ".vamp").mkdir()
    (workspace / ".vamp/skills").symlink_to("../.other/skills")
    assert [(skill.name, skill.description) for skill in skills(home, workspace)] == [("pdf", "Fill in PDF forms")]


async def test_load_skill_is_offered_with_the_skills_that_exist(session):
    assert not TOOL.fitted(session.situation).offered(session.situation)
    folder = session.home.root / "skills/release"
    put(folder / "SKILL.md", "---\nname: release\ndescription: Use when: shipping\n---\nTag it.")
    put(folder / "notes/steps.md", "Step one.")
    put(session.home.config, {})
    tool = TOOL.fitted(session.situation)
    assert tool.offered(session.situation)
    assert tool.schema()["properties"]["name"]["description"] == "release: Use when: shipping"
    assert (
        await use(session, tool, name="release")
    ).content == f"Tag it.\n\nIts other files, in {folder}: notes/steps.md"
    assert (await use(session, tool, name="release", file="notes/steps.md")).content == "Step one."
    with pytest.raises(ToolError, match="outside the skill's folder"):
        await use(session, tool, name="release", file="../../config.yaml")
    with pytest.raises(ToolError, match="Did you mean `release`"):
        await use(session, tool, name="relase")
