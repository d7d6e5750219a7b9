"""Only Sojourn's own files are ever replaced, and a failure leaves nothing in the way."""

import _thread
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pytest

import sojourn
from sojourn.core import formats
from sojourn.core.errors import Interrupted
from sojourn.core.parallel import scratch_folder
from sojourn.report import comparison_folder
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
SAVED = Path(__file__).parents[1] / "saved" / "1"
EXPERIMENT = 'problems = ["four-rooms"]\nagents = ["sarsa"]\nseeds = 1\nsteps = 100\n'


def put(*names):
    for name in map(Path, names):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.write_text("mine")


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def hidden_in(folder):
    return {path.name for path in Path(folder).rglob(".*")} - {".lock"}


def train(problem=MAINTENANCE):
    return sojourn.train(problem, "sarsa", steps=300, out="out", figures=False)


def compare():
    Path("e.toml").write_text(EXPERIMENT)
    with ThreadPoolExecutor(1) as worker:
        return sojourn.compare("e.toml", out="out", jobs=worker)


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(comparison_folder, "comparison_figures", lambda _: [])


@pytest.mark.parametrize(
    "names",
    [
        ["trials/1.csv", "figures/a.png", "report.html"],
        ["trials/.keep", ".lock", "trials.csv"],
        ["comparison.json", "trials/1.csv"],
        ["run.json", "metrics.csv"],
        [".lock"],
        [".tmpabcdef", ".draft.partial"],
    ],
)
def test_a_users_folder_is_left_as_it_is(command, names):
    put(*(f"out/{name}" for name in names))
    Path("e.toml").write_text(EXPERIMENT)
    before = files_in("out")
    command.refusal("compare", "e.toml", "--out", "out")
    command.refusal("train", "four-rooms", "--agent", "sarsa", "--out", "out")
    command.refusal("subgoals", "four-rooms", "--out", "out")
    command.refusal("solve", MAINTENANCE, "--out", "out")
    command.refusal("resume", "out")
    command.refusal("report", "out", "--gif")
    assert files_in("out") == before


def test_what_a_user_adds_to_a_comparison_stays(no_figures):
    page = compare().report()
    put("out/figures/paper.png", "out/figures/scores-7.png", "out/figures/scores-1.png")
    compare()
    assert not page.exists() and not Path("out/figures/scores-1.png").exists()
    assert Path("out/figures/scores-7.png").exists()
    put(page)
    compare()
    assert page.read_text() == Path("out/figures/paper.png").read_text() == "mine"


def test_a_report_replaces_only_a_report(command):
    shutil.copytree(SAVED / "solution", "solution")
    put("index.html")
    assert "not a page of Sojourn's" in command.refusal("report", "solution", "--out", "index.html")
    assert Path("index.html").read_text() == "mine"
    assert sojourn.write_report("solution") == sojourn.write_report("solution")


@pytest.mark.parametrize("umask", [0o002, 0o027])
def test_modes_follow_the_umask(no_figures, umask):
    before = os.umask(umask)
    try:
        train().path.rename("run")
        compare()
    finally:
        os.umask(before)
    for path in Path().rglob("*"):
        assert stat.S_IMODE(path.stat().st_mode) == (0o777 if path.is_dir() else 0o666) & ~umask


@pytest.mark.parametrize("writes", [0, 1], ids=["the model", "the first checkpoint"])
def test_a_failed_first_write_does_not_block_the_rerun(full_disk, writes):
    with full_disk(writes), pytest.raises((OSError, sojourn.TrainingError), match="No space"):
        train()
    assert train("four-rooms").finished
    assert not Path("out/model.safetensors").exists() and not hidden_in("out")


@pytest.mark.parametrize(
    "arguments", [("subgoals", "four-rooms"), ("solve", MAINTENANCE), ("fit", "log.csv")]
)
def test_nor_does_a_failure_between_two_files(command, monkeypatch, arguments):
    def fail(*_):
        raise OSError("No space left on device")

    Path("log.csv").write_text("state,action,next_state,cost\na,go,b,1\nb,go,a,2\n")
    with monkeypatch.context() as patch:
        patch.setattr(formats, "write_json", fail)
        command(*arguments, "--out", "out", status=1)
    assert not files_in("out")
    command(*arguments, "--out", "out")
    assert sojourn.write_report("out").exists() and not hidden_in("out")


def test_a_run_with_a_checkpoint_or_the_users_notes_is_never_started_over(full_disk):
    with full_disk(1), pytest.raises(sojourn.TrainingError):
        train()
    put("out/notes.txt")
    with pytest.raises(sojourn.InputError, match="never overwritten"):
        train()
    Path("out/notes.txt").unlink()
    with full_disk(2), pytest.raises(sojourn.TrainingError):
        train()
    with pytest.raises(sojourn.InputError, match="never overwritten"):
        train()


def test_what_a_kill_leaves_is_cleared(full_disk, no_figures, monkeypatch, tmp_path):
    with full_disk(2), pytest.raises(sojourn.TrainingError):
        train()
    put("out/.tmpA1b2C3", "out/.policy.csv.partial", "out/.x.safetensors.partial/.tmpA1b2C3")
    sojourn.resume("out").path.rename("run")
    assert not hidden_in("run")

    Path("temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    killed = "import os, sojourn.core.parallel as p\nwith p.scratch_folder(): os._exit(9)"
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9 and files_in("temp")
    put("out/.unfinished-comparison", "out/trials/.other-0.partial/other-0/run.json")
    with scratch_folder() as alive:
        compare()
        assert list(files_in(tmp_path / "temp")) == [alive] and not hidden_in("out")


def test_ctrl_c_stops_a_comparison_where_it_cannot_end_a_wait():
    """As on Windows, `interrupt_main` only raises a flag, which a waiting thread does not see."""

    class Stuck(Executor):
        def submit(self, *_):
            self.future = Future()
            threading.Timer(0.1, _thread.interrupt_main).start()
            self.rescue = threading.Timer(20, self.future.set_result, [{}])
            self.rescue.start()
            return self.future

    Path("e.toml").write_text(EXPERIMENT)
    with pytest.raises(Interrupted, match="same command"):
        sojourn.compare("e.toml", jobs=(stuck := Stuck()))
    stuck.rescue.cancel()
    assert stuck.future.cancelled()
