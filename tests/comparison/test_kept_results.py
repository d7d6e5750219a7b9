"""The papers' tables, from the trials that `experiments` keeps."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import rmtree

import pytest

import kept
import oc_sqo
import sojourn

TOML = 'problems = ["four-rooms"]\nseeds = 2\nepisodes = {}\nagents = ["q-learning", "sarsa"]\n'


def test_a_table_is_filled_in_over_several_sittings(monkeypatch, capsys):
    for module in (kept, oc_sqo):
        monkeypatch.setattr(module, "HERE", Path.cwd())

    def sitting(*words, episodes=50):
        Path("small.toml").write_text(TOML.format(episodes))
        with ThreadPoolExecutor(1) as workers:
            oc_sqo.train("small", words, workers, here=True)
        rmtree("runs")
        return len(capsys.readouterr().out.splitlines())

    assert sitting("sarsa") == 2
    oc_sqo.show("small")
    assert "| four-rooms | Not run | " in capsys.readouterr().out
    assert [sitting(), sitting(), sitting("seed=1", episodes=60)] == [2, 0, 2]

    rows = kept.Kept("small").rows().set_index(["agent", "seed"])
    run = sojourn.train("four-rooms", "sarsa", episodes=60, seed=1, figures=False)
    assert len(rows) == 4
    assert rows.loc[("sarsa", 1), "score"] == pytest.approx(run.record.episode_length)


@pytest.mark.parametrize("name", ["atari", "minatar"])
def test_the_manual_has_the_kept_scores(name, capsys):
    oc_sqo.show(name)
    scores = [
        line
        for line in capsys.readouterr().out.splitlines()
        if line.startswith("|") and "±" in line
    ]
    manual = (kept.HERE.parent / "docs" / "papers.md").read_text("utf-8")
    assert scores and all(line in manual for line in scores)
