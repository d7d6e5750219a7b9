"""Simulated fleets whose truth is known. Nothing here uses Sojourn's own laws or formulas."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.integrate import cumulative_trapezoid

AGES = np.r_[0, np.geomspace(1e-6, 1e4, 12_000)]
WITHIN = ("weibull", "gamma", "lognormal", "gompertz")
OUTSIDE = ("log-logistic", "early failures", "bathtub")
NO_WEAR = ("exponential", "falling hazard", "two exponentials")
SCHEMES = (
    "lives, running",
    "lives, late entry",
    "lives, fixed age",
    "orders, no planned",
    "orders, fixed age",
    "orders, best age",
    "orders, varying age",
)
DAYS = 500
"""The days in one unit of the laws' time, which is about a median life."""


def survival_of(law, rng):
    uniform = rng.uniform
    wear = stats.weibull_min(uniform(2.5, 4.5)).sf(AGES)
    early, infant = (
        uniform(0.05, 0.2),
        stats.weibull_min(uniform(0.7, 2), scale=uniform(0.03, 0.15)),
    )
    curves = {
        "weibull": lambda: stats.weibull_min(uniform(1.5, 4)).sf(AGES),
        "gamma": lambda: stats.gamma(shape := uniform(2, 8), scale=1 / shape).sf(AGES),
        "lognormal": lambda: stats.lognorm(uniform(0.25, 0.7)).sf(AGES),
        "gompertz": lambda: stats.gompertz(c := uniform(0.01, 0.2), scale=-1 / math.log(c)).sf(
            AGES
        ),
        "log-logistic": lambda: 1 / (1 + AGES ** uniform(2.5, 6)),
        "early failures": lambda: early * infant.sf(AGES) + (1 - early) * wear,
        "bathtub": lambda: np.exp(-uniform(0.1, 0.3) * AGES ** uniform(0.4, 0.7)) * wear,
        "exponential": lambda: np.exp(-AGES),
        "two exponentials": lambda: early * np.exp(-10 * AGES) + (1 - early) * np.exp(-AGES),
        "falling hazard": lambda: stats.weibull_min(uniform(0.6, 0.95)).sf(AGES),
    }
    with np.errstate(over="ignore"):
        return curves[law]()


class Truth:
    """Ages are in days."""

    def __init__(self, survival, planned_cost, failure_cost):
        self.planned_cost, self.failure_cost = planned_cost, failure_cost
        self.ages, self.failed = DAYS * AGES, 1 - survival
        self.cost = planned_cost * survival + failure_cost * self.failed
        self.time = cumulative_trapezoid(survival, self.ages, initial=0)
        gains = self.cost[1:] / self.time[1:]
        self.best_gain = gains.min()
        pays = self.best_gain < 0.999 * gains[-1]
        self.best_age = self.ages[1 + gains.argmin()] if pays else math.inf

    def gain(self, due_ages):
        cost, time = (np.interp(due_ages, self.ages, y).mean() for y in (self.cost, self.time))
        return cost / time

    def quantile(self, share):
        return np.interp(share, self.failed, self.ages)

    def lives(self, shape, rng):
        return self.quantile(rng.random(shape))


@dataclass
class Fleet:
    law: str
    scheme: str
    records: pd.DataFrame
    keywords: dict
    truth: Truth
    logged_gain: float
    usual_age: float


def make_fleet(law, scheme, failures, rng):
    truth = Truth(survival_of(law, rng), 1000.0, 1000 * math.exp(rng.uniform(1.1, 2.7)))
    unfinished = rng.uniform(0.2, 0.9)
    age = truth.quantile(1 - unfinished)
    if "best" in scheme:
        age = np.clip(truth.best_age, truth.quantile(0.1), truth.quantile(0.8))
    due = np.array([age if scheme.endswith("age") else math.inf])
    if "varying" in scheme:
        due = age * np.linspace(0.5, 1.5, 101)
    simulate = work_orders if scheme.startswith("orders") else table_of_lives

    def trial(units, window):
        return simulate(truth, due, "late" in scheme, units, window, rng)

    window = 4 * age
    if math.isinf(due[0]):  # then the length of the records sets the share that is unfinished
        low, high = 0.01 * DAYS, 10 * DAYS
        for _ in range(9):
            window = math.sqrt(low * high)
            failed = trial(1500, window)[1]
            too_short = not len(failed) or 1 - failed.mean() > unfinished
            low, high = (window, high) if too_short else (low, window)
    units = math.ceil(1500 * failures / max(trial(1500, window)[1].sum(), 5))
    records = trial(units, window)[0]()
    costs = {"planned_cost": truth.planned_cost, "failure_cost": truth.failure_cost}
    if simulate is work_orders:
        if rng.random() < 0.5:  # as with dates that have no time of day
            records["time"], window = np.floor(records["time"]), math.floor(window)
        types = {"failure": "CM", "planned": "PM", "as_of": window, "time_unit": "day"}
        costs = types | ({"planned_cost": truth.planned_cost} if math.isinf(due[0]) else {})
    return Fleet(law, scheme, records, costs, truth, truth.gain(due), np.median(due))


def table_of_lives(truth, due, late, units, window, rng):
    """A function that makes the table, and whether each life failed."""
    life = truth.lives(units, rng)
    entry = late * np.maximum(rng.uniform(-0.3, 1, units), 0) * min(3 * window, truth.quantile(0.8))
    end = np.minimum(entry + window * rng.random(units), rng.choice(due, units))
    seen, failed = life > entry, life <= end
    columns = {"age": np.minimum(life, end), "failed": failed.astype(int), "entry_age": entry}
    return lambda: pd.DataFrame(columns)[seen], failed[seen]


def work_orders(truth, due, late, units, window, rng):
    """Units are installed before the records begin. Bills vary by 30%."""
    clock = -rng.uniform(0, 3, units) * min(truth.quantile(0.5), due.mean())
    unit, jobs = np.arange(units), []
    while len(unit):
        life, planned = truth.lives(len(unit), rng), rng.choice(due, len(unit))
        began, clock = clock, clock + np.minimum(life, planned)
        jobs.append(np.c_[unit, clock, life < planned, began > 0][clock > 0])
        unit, clock = unit[clock <= window], clock[clock <= window]
    unit, time, failed, dated = np.vstack(jobs).T
    mean = np.where(failed, truth.failure_cost, truth.planned_cost)

    def table():
        cost = (mean * rng.gamma(11, 1 / 11, len(mean))).round(2)
        types = np.where(failed, "CM", "PM")
        columns = {"unit": unit.astype(int), "time": time, "type": types, "cost": cost}
        return pd.DataFrame(columns)[time <= window]

    return table, ((failed == 1) & (time <= window))[dated == 1]
