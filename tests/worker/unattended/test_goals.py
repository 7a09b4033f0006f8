from tests.support.driver import assert_whole, data_of, model_entry, run, said
from tests.support.faults import EVERYTHING, held_command, kill
from tests.worker.unattended.support import Held, play_by, task_of
from vamp.scripted import call


def test_a_check_a_budget_and_a_job_all_survive_one_kill(vamp, model, workspace):
    check, build, third = held_command(workspace, "check"), held_command(workspace, "build"), Held(run("true"))

    def wait_for_job():
        started = said(next(request for request in reversed(model.requests) if task_of(request) == "build"))
        return call("job", id=started.partition("Started job ")[2][:8], action="wait")

    play_by(
        model,
        task_of,
        fix=["Done.", run("touch fixed"), "Done now."],
        spend=[run("true"), run("true"), third, run("true"), "Done."],
        build=[run(build.script, background=True), wait_for_job, "Built."],
    )
    vamp.configure(models={"main": model_entry(model, price={"input": 0, "output": 100_000})})  # $1 a call
    fix = vamp.popen("run", "fix", "--until", f"{check.script}; ls fixed", "--json")
    spend, builder = vamp.detach("spend", "--budget", 4), vamp.detach("build")
    check.wait_until_running()
    third.wait_until_asked()
    vamp.wait_for(builder, "assistant_message", 2)
    build.wait_until_running()
    kill(vamp, *EVERYTHING)
    check.release()
    third.go.set()

    assert '"Done now."' in fix.communicate()[0]
    assert (fix.returncode, check.runs) == (
        0,
        2,
    )  # the one that failed, which was not run again, and the one that passed
    assert "fixed" in said(next(each for each in model.requests if (task_of(each), each.step) == ("fix", 1)))

    assert "$4 of the $4 budget" in vamp("attach", spend, status=3).stderr
    assert len(data_of(vamp.events(spend), "assistant_message")) == 4
    assert vamp("run", "go on", "--resume", spend, "--budget", 6).stdout.strip() == "Done."

    build.release()
    assert vamp("attach", builder).stdout.strip() == "Built."
    assert "build finished" in data_of(vamp.events(builder), "tool_result")[1]["content"]
    assert (build.runs, sum(task_of(request) == "build" for request in model.requests)) == (1, 3)
    assert_whole(vamp.events(builder))
