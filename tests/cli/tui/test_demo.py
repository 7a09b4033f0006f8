import psutil
from PIL import Image


def test_the_demo_survives_its_kill_saves_pictures_and_leaves_nothing(own_vamp, tmp_path, model):
    (temporary := tmp_path / "tmp").mkdir()
    own_vamp.env["TMPDIR"] = str(temporary)
    done = own_vamp("demo", "--gif", "--out", tmp_path / "out")
    assert "nothing ran twice" in done.stdout and "scripted" in done.stdout and "all 4 tests pass" in done.stdout
    with Image.open(tmp_path / "out" / "demo.gif") as animation:
        assert animation.n_frames > 3
    assert len(list((tmp_path / "out").glob("*.png"))) == 3
    assert not list(temporary.glob("vamp-demo-*")) and not own_vamp.home.run.exists() and not model.requests
    running = [" ".join(each.info["cmdline"] or []) for each in psutil.process_iter(["cmdline"])]
    assert not [command for command in running if str(temporary) in command]
