"""`fit` on simulated fleets with unfinished stays: `python benchmarks/unfinished.py FLEETS [SEED]`.

Each fleet has one of five laws of life, of which only the Weibull matches the tails that `fit` uses.
Half are observed from new and half from long after, for a time that leaves 20% to 90% of the lives censored.
Each has enough units to expect 200 failures, or with `--failures` another number.
"""

import argparse
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import sojourn
from sojourn.core.parallel import local_pool

QUANTILES = (np.arange(20_000) + 0.5) / 20_000


def lives_of(rng, mean=100.0, wearing=True):
    """A law of life, as 20,000 equally likely values."""
    laws = [
        stats.weibull_min(rng.uniform(1.5, 4)),
        stats.lognorm(rng.uniform(0.3, 0.8)),
        stats.gamma(rng.uniform(2, 6)),
        stats.fisk(rng.uniform(3, 6)),
        stats.gompertz(rng.uniform(0.02, 0.2)),
    ]
    lives = (laws[rng.integers(len(laws))] if wearing else stats.expon()).ppf(QUANTILES)
    return lives * mean / lives.mean()


@dataclass
class Stages:
    """A few named states. Each action has a cost, and competing risks: a time for each next state."""

    actions: dict
    practice: dict
    new: str
    failed: tuple

    def step(self, state, rng):
        names, shares = zip(*self.practice[state].items(), strict=True)
        action = names[np.searchsorted(np.cumsum(shares), rng.random())]
        cost, ends = self.actions[state, action]
        time, after = min((times[rng.integers(len(times))], to) for to, times in ends.items())
        return action, cost, time, after, after in self.failed

    def model(self):
        def outcomes(state, action):
            cost, ends = self.actions[state, action]
            rng = np.random.default_rng(0)
            times = np.array(
                [np.concatenate([rng.permutation(t) for _ in range(5)]) for t in ends.values()]
            )
            for place, after in enumerate(ends):
                if (won := times.argmin(axis=0) == place).any():
                    yield sojourn.Outcome(
                        after, won.mean(), duration=times[place, won].mean(), cost=cost
                    )

        return sojourn.SMDP.from_function(
            outcomes, actions=lambda state: list(self.practice[state]), start=[self.new]
        )

    def policy_of(self, fit):
        return self.practice | dict(fit.policy)


def two_makes(rng):
    basic, premium, share = (
        lives_of(rng),
        lives_of(rng, rng.uniform(130, 300)),
        rng.uniform(0.3, 0.7),
    )
    actions = {
        ("worn out", "basic"): (100, {"worn out": basic}),
        ("worn out", "premium"): (rng.uniform(110, 350), {"worn out": premium}),
    }
    return Stages(
        actions, {"worn out": {"basic": share, "premium": 1 - share}}, "worn out", ("worn out",)
    )


def competing_risks(rng):
    trips = lives_of(rng, rng.uniform(100, 600), wearing=False)
    actions = {
        ("up", "run"): (0, {"broken": lives_of(rng), "tripped": trips}),
        ("broken", "rebuild"): (1000, {"up": lives_of(rng, 2)}),
        ("tripped", "reset"): (150, {"up": lives_of(rng, 0.3)}),
    }
    return Stages(actions, {s: {a: 1.0} for s, a in actions}, "up", ("broken", "tripped"))


def warning_signs(rng, wearing=True):
    """A part shows wear before it fails, and crews then sometimes replace it."""
    share, good = rng.uniform(0.15, 0.6), lives_of(rng, wearing=wearing)
    actions = {
        ("good", "run"): (0, {"worn": good}),
        ("worn", "run"): (0, {"failed": lives_of(rng, rng.uniform(10, 80), wearing)}),
        ("worn", "replace"): (100, {"good": np.ones(1)}),
        ("failed", "replace"): (rng.uniform(110, 600), {"good": np.full(1, 2.0)}),
    }
    practice = {"worn": {"run": 1 - share, "replace": share}}
    return Stages(actions, {s: {a: 1.0} for s, a in actions} | practice, "good", ("failed",))


@dataclass
class ReadingScale:
    """A unit is read every 4 days. `moves` gives the chances of its next level, the last being failure."""

    moves: np.ndarray
    readings: np.ndarray
    replacing: np.ndarray
    failure_cost: float

    def __post_init__(self):
        self.level = {reading: level for level, reading in enumerate(self.readings)}
        self.new, self.summed = self.readings[0], self.moves.cumsum(axis=1)
        self.states = [*self.readings, "failed"]
        self.practice = {"failed": {"replace": 1.0}} | {
            reading: {"run": 1 - chance, "replace": chance}
            for reading, chance in zip(self.readings, self.replacing, strict=True)
        }

    def step(self, state, rng):
        if state == "failed" or rng.random() < self.replacing[self.level[state]]:
            return "replace", self.failure_cost if state == "failed" else 100, 4, self.new, False
        after = self.states[self.summed[self.level[state], :-1].searchsorted(rng.random())]
        return "run", 0, 4, after, after == "failed"

    def model(self):
        def outcomes(state, action):
            if action == "replace":
                cost = self.failure_cost if state == "failed" else 100
                return [sojourn.Outcome(self.new, duration=4, cost=cost)]
            chances = zip(self.states, self.moves[self.level[state]], strict=True)
            return [sojourn.Outcome(to, p, duration=4, cost=0) for to, p in chances if p > 0]

        return sojourn.SMDP.from_function(
            outcomes, actions=lambda state: list(self.practice[state]), start=self.states
        )

    def policy_of(self, fit):
        """A reading that the log lacks takes the action of the last one below it."""
        given = fit.policy.drop("failed", errors="ignore").rename(float)
        return dict(given.reindex(self.readings).ffill().bfill())


def ages(rng, wearing=True):
    lives = lives_of(rng, wearing=wearing)
    grid = np.arange(0, min(lives[-20], 900), 4).astype(int)
    surviving = 1 - lives.searchsorted(np.r_[grid, np.inf]) / len(lives)
    lasting = surviving[1:] / surviving[:-1]
    moves = np.c_[np.diag(lasting[:-1], 1), 1 - lasting]
    replacing = rng.uniform(0.01, 0.05) * (grid >= rng.uniform(10, 40))
    return ReadingScale(moves, grid, replacing, rng.uniform(300, 1000))


def sensors(rng):
    grid = np.arange(100, 800, 5) / 100
    growth = stats.gamma(shape := rng.uniform(0.5, 3), scale=rng.uniform(0.2, 0.4) / shape)
    reached = growth.cdf(np.r_[grid, 8.0][None, :] - grid[:, None] - 0.025)
    shocks = 0.1 * (grid[:, None] / 8) ** rng.uniform(3, 6) * rng.integers(2)
    moves = np.diff(reached) * (1 - shocks)
    replacing = rng.uniform(0.03, 0.15) * (grid >= 3)
    return ReadingScale(
        np.c_[moves, np.maximum(1 - moves.sum(axis=1), 0)], grid, replacing, rng.uniform(300, 1000)
    )


KINDS = {
    "two makes": two_makes,
    "rival risks": competing_risks,
    "warning signs": warning_signs,
    "ages": ages,
    "readings": sensors,
    "no wear-out": partial(ages, wearing=False),
}


def history(fleet, begin, end, rng):
    """One unit's rows, and its count of failures. A stay under way at `begin` has a row then."""
    time, state, rows, failures = 0.0, fleet.new, [], 0
    while time <= end:
        action, cost, duration, after, failed = fleet.step(state, rng)
        if time + duration > begin:
            rows.append((max(time - begin, 0), state, action, cost * (time >= begin)))
            failures += failed and time + duration <= end
        time, state = time + duration, after
    return rows, failures


def simulate(fleet, unfinished, late, failures, rng):
    """The log, and when it ends."""

    def watched(length):
        begin = 4 * rng.integers(100, 200) * late
        return history(fleet, begin, begin + length, rng)

    def finished_lives(rows):
        return sum(
            row[2] in ("basic", "premium", "replace", "rebuild", "reset") for row in rows[1:]
        )

    length = 8.0
    while np.mean([finished_lives(watched(length)[0]) for _ in range(60)]) < 1 / unfinished - 1:
        length = 4 * np.ceil(length * 1.2 / 4)
    rows, seen, unit = [], 0, 0
    while seen < failures and unit < 5000:
        own, count = watched(length)
        rows += [(unit, *row) for row in own]
        seen, unit = seen + count, unit + 1
    return pd.DataFrame(rows, columns=["unit", "time", "state", "action", "cost"]), length


def trial(kind, failures, seed):
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    fleet, unfinished, late = KINDS[kind](rng), rng.uniform(0.2, 0.9), seed % 2
    log, end = simulate(fleet, unfinished, late, failures, rng)
    fit, model = sojourn.fit(log, as_of=end), fleet.model()
    true = sojourn.evaluate(model, fleet.policy_of(fit)).score
    planned = any(action == "replace" for state, action in fit.policy.items() if state != "failed")
    return {
        "kind": kind,
        "unfinished": unfinished,
        "late": late,
        "covered": fit.interval[0] <= true <= fit.interval[1],
        "worse": fit.verdict != "keep"
        and true > 1.000001 * sojourn.evaluate(model, fleet.practice).score,
        "kept": fit.verdict == "keep",
        "planned": planned,
        "loss": true / sojourn.solve(model).score - 1,
        "error": fit.gain / true - 1,
        "width": np.ptp(fit.interval) / true,
    }


def summary(trials):
    shares = trials[["covered", "worse", "kept", "planned"]].mean()
    return pd.concat(
        [shares, trials[["loss", "error", "width"]].abs().median().add_prefix("median ")]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("fleets", type=int, help="of each kind")
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("--failures", type=int, default=200)
    asked = parser.parse_args()
    seeds = range(asked.seed, asked.seed + asked.fleets)
    with local_pool(None) as pool:
        done = [pool.map(partial(trial, kind, asked.failures), seeds) for kind in KINDS]
        trials = pd.DataFrame([each for kind in done for each in kind])
    table = trials.groupby("kind", sort=False).apply(summary)
    table.loc["all"] = summary(trials)
    print(table.to_string(float_format="{:.1%}".format))
