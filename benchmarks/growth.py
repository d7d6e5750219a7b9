"""Start-up, and how time and memory grow: `python benchmarks/growth.py`. Each job has its own process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from layouts import rooms

HERE = Path(__file__).parent.resolve()
FUNCTION = """
def events(i, a):
    yield sojourn.Event(min(i + 1, {rows} // 4), 1.0, cost_rate=i + a)
    yield sojourn.Event(max(i - 1, 0), a)
timed(sojourn.SMDP.from_function, events, actions=[1.0, 2.0], start=[0])
"""
PRELUDE = f"""
import sys, time, sojourn
sys.path.append({str(HERE)!r})
def timed(work, *arguments, **more):
    began = time.perf_counter()
    work(*arguments, **more)
    print(time.perf_counter() - began)
"""


def measured(*command):
    """Its seconds, its peak memory in GB, and what it printed."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True)
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    return time.perf_counter() - began, usage.ru_maxrss / 1e6, printed


def job(title, code):
    _, memory, printed = measured("-c", PRELUDE + code)
    print(f"{title}: {float(printed):.2f} s, peak {memory:.2f} GB", flush=True)


def write_files(rows, rng):
    row = np.arange(rows)
    table = {
        "state": row // 4,
        "action": row // 2 % 2,
        "next_state": rng.integers(rows // 4, size=rows),
    }
    pd.DataFrame(table | {"probability": 0.5, "cost": rng.random(rows).round(5)}).to_csv(
        "table.csv", index=False
    )
    times = pd.Timestamp("2000-01-01") + pd.to_timedelta(rng.permutation(rows) * 97, "s")
    log = {
        "unit": row % 100,
        "time": times,
        "state": rng.integers(50, size=rows),
        "action": rng.integers(3, size=rows),
    }
    pd.DataFrame(log | {"cost": rng.random(rows).round(5)}).to_csv("log.csv", index=False)


def main():
    small = HERE.parent / "tests" / "cases" / "published" / "tijms_maintenance.csv"
    commands = ["-m", "sojourn", "solve", str(small)], ["-c", "import scipy.sparse.linalg, pandas"]
    own, peer = np.min([[measured(*command)[0] for command in commands] for _ in range(5)], axis=0)
    print(
        f"solve on a small table: {own:.2f} s, {own / peer:.1f} times the import of SciPy and pandas"
    )
    for rows in (100_000, 1_000_000):
        write_files(rows, np.random.default_rng(0))
        job(f"reading a table of {rows:,} rows", "timed(sojourn.SMDP.read, 'table.csv')")
        job(f"building {rows:,} rows from a function", FUNCTION.format(rows=rows))
        job(f"fitting a log of {rows:,} rows", "timed(sojourn.fit, 'log.csv')")
    for factor in (0.999, None):
        solving = f"import solver\ntimed(solver.ours, *solver.tandem(10**6), {factor})"
        job(f"the tandem at a million states, factor {factor}", solving)
    Path("map.txt").write_text(rooms(0, 7, 7, sides=(13, 17))[0])
    job("subgoals on a map of 10,000 cells", "timed(sojourn.subgoals, 'map.txt')")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
