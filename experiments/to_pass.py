"""How long `oc-sqo` takes to pass the paper's Atari scores: `python experiments/to_pass.py [--train GAME]`.

A run has one core and 2,000,000 steps, and is given more while it falls short, up to 10,000,000. The
learning rate falls over each budget. The run pauses once its last 100 games of training average above
the paper's score. It ends when two sets of fresh games in a row do too, each by a standard error, since
one set may be lucky. The second is the score that is kept. A run that was stopped goes on from its
checkpoint. Without `--train`, this prints the results that are kept.
"""

import argparse
from collections import deque
from pathlib import Path

import sojourn
from kept import Kept, markdown, scores_of

PAPER = {"Asterix": 1450, "Breakout": 44.85, "Assault": 2292}
BUDGETS = (2_000_000, 4_000_000, 7_000_000, 10_000_000)
GAMES = 100
KEPT = Kept("to_pass")


def pausing_above(score):
    recent = deque(maxlen=GAMES)

    def callback(progress):
        recent.extend(progress.metrics["return"])
        if len(recent) == GAMES and sum(recent) / GAMES > score:
            progress.stop()

    return callback


def is_above(played, score):
    return played.score - played.score_error > score


def train(game, seed):
    folder, goal = Path("runs", "to_pass", f"{game}-{seed}"), PAPER[game]
    problem = f"{game}NoFrameskip-v4"
    if folder.exists():
        run = sojourn.resume(folder, callback=pausing_above(goal))
    else:
        agent = sojourn.OptionCritic(options="auto", threads=1)
        pausing = pausing_above(goal)
        run = sojourn.train(
            problem, agent, steps=BUDGETS[0], seed=seed, out=folder, callback=pausing
        )
    while True:
        result, spent = run.record, run.record.steps >= BUDGETS[-1]
        if spent or is_above(result, goal):
            played = sojourn.evaluate(problem, run, seed=seed + 1)
            if spent or is_above(played, goal):
                break
        budget = min(steps for steps in BUDGETS if steps > result.steps)
        run = sojourn.resume(run, steps=budget, callback=pausing_above(goal))
    KEPT.add(
        problem=game,
        agent="oc-sqo",
        seed=seed,
        **scores_of(played),
        options=result.options,
        steps=result.steps,
        seconds=round(result.seconds),
    )


def line(trial):
    return [
        trial.problem,
        f"{PAPER[trial.problem]:,}",
        f"{trial.score:,.1f} ± {trial.error:,.1f} ({trial.best:,.0f})",
        "Yes" if trial.score > PAPER[trial.problem] else "No",
        str(trial.options),
        f"{trial.steps:,}",
        f"{trial.seconds / 60:.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", nargs="+", choices=PAPER, default=[])
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for each in given.train:
        train(each, given.seed)
    headings = ["Game", "Paper", "Ours (best)", "Passed", "Options", "Steps", "Minutes"]
    print(markdown(headings, map(line, KEPT.rows().itertuples())))
