import errno
import json
import sys
from contextlib import contextmanager
from itertools import count

import pytest
import safetensors.numpy
from matplotlib.figure import Figure
from PIL import Image
from threadpoolctl import threadpool_limits

from sojourn import cli
from sojourn.training import loop

NOT_ABOUT_FIGURES = "actor", "comparison", "deep", "options", "problems", "tabular", "training"


@pytest.fixture(autouse=True)
def _own_folder_and_one_thread(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with threadpool_limits(1):  # the tests already run on every core
        yield


@pytest.fixture(autouse=True)
def _paint_only_where_it_is_tested(request, monkeypatch):
    """Painting took a third of the time of a test that trains. The figures are still built."""
    if request.path.parent.name in NOT_ABOUT_FIGURES:
        blank = Image.new("1", (1, 1))
        monkeypatch.setattr(Figure, "savefig", lambda _, file, **__: blank.save(file, "png"))


class Command:
    """Runs the command line in this process."""

    def __init__(self, capfd, monkeypatch):
        self.capfd, self.monkeypatch = capfd, monkeypatch

    def __call__(self, *arguments, status=0):
        self.monkeypatch.setattr(sys, "argv", ["sojourn", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        output = self.capfd.readouterr()
        assert stop.value.code == status, output.err
        return output

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)

    def refusal(self, *arguments):
        output = self(*arguments, status=2)
        assert not output.out
        return output.err


@pytest.fixture
def command(capfd, monkeypatch):
    return Command(capfd, monkeypatch)


@pytest.fixture
def full_disk(monkeypatch):
    """Checkpoints at every pause, until the disk fills halfway through a file."""

    @contextmanager
    def filling(after):
        save, saves = safetensors.numpy.save_file, count()

        def save_or_fail(arrays, path):
            if next(saves) >= after:
                path.write_bytes(b"half")
                raise OSError(errno.ENOSPC, "No space left on device")
            save(arrays, path)

        with monkeypatch.context() as patch:
            patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
            patch.setattr(loop, "_SAVING_SHARE", 1e9)
            patch.setattr(safetensors.numpy, "save_file", save_or_fail)
            yield

    return filling
