"""The papers' tables, from the trials that `experiments` keeps."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import rmtree

import pandas as pd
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


def test_agents_are_compared_on_the_goals_that_both_have_had(capsys):
    goals, gaps = [10, 50, 20, 80, 30, 40], [1, 2, 3, 4, 5]
    scores = {"sarsa": goals, "oc-sqo": [g - gap for g, gap in zip(goals, gaps, strict=False)]}
    rows = pd.DataFrame(
        {"problem": "rooms", "agent": agent, "seed": seed, "score": score}
        for agent, own in scores.items()
        for seed, score in enumerate(own)
    )
    oc_sqo.paired_table(rows, ["sarsa", "q-learning", "oc-sqo"], ["oc-sqo"])
    # 2.776 √(2.5 / 5) = 1.96 on either side
    assert "| oc-sqo | -3.00 (-4.96 to -1.04) | Too few seeds |" in capsys.readouterr().out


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
