"""How often `compare`'s interval covers the truth: `python benchmarks/seed_intervals.py`."""

import numpy as np
from scipy import stats

from sojourn.comparison.statistics import interval

SAMPLES = 4000
LAWS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "uniform": lambda rng, size: rng.random(size),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "lognormal": lambda rng, size: rng.lognormal(size=size),
    "half at a cap": lambda rng, size: np.minimum(rng.normal(size=size), 0),
    "30% fail": lambda rng, size: rng.normal(size=size) - 10 * (rng.random(size) < 0.3),
}


def coverage(law, seeds, samples=SAMPLES):
    rng = np.random.default_rng(seeds)
    truth = stats.trim_mean(law(rng, 2_000_000), 0.25)
    parts = np.array_split(law(rng, (samples, seeds)), samples // 100)
    low, high = np.hstack([interval(part) for part in parts])
    return np.mean((low <= truth) & (truth <= high))


if __name__ == "__main__":
    print("seeds", *LAWS, sep=" | ")
    for seeds in (3, 5, 6, 10, 20):
        print(
            seeds, *(f"{coverage(law, seeds):.1%}" for law in LAWS.values()), sep=" | ", flush=True
        )
