"""`replacement` against known truth, against relife, and on large files.

python benchmarks/replacement.py fleets COUNT SEED [FAILURES]
python benchmarks/replacement.py relife power_transformer.csv [PYTHON_WITH_RELIFE]
python benchmarks/replacement.py size [ROWS ...]
"""

import json
import math
import subprocess
import sys
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import fleets
import sojourn


def judge(fleet):
    result = sojourn.replacement(fleet.records, **fleet.keywords)
    truth = fleet.truth.gain([result.age or math.inf])
    low, high = result.interval or (math.nan, math.nan)
    # Times in whole days can put the same age up to a day out.
    kept = abs((result.age or math.nan) - fleet.usual_age) <= 1
    saving = 0 if kept else fleet.logged_gain - truth
    least, most = result.saving_interval or (math.nan, math.nan)
    earliest, latest = result.age_interval
    return {
        "law": fleet.law,
        "scheme": fleet.scheme,
        "failures": result.failures,
        "unfinished": result.censored / (result.censored + result.failures),
        "verdict": result.verdict,
        "fitted": result.law,
        "covered": low <= truth <= high,
        "saving covered": least - 1e-6 <= saving <= most + 1e-6,
        "age covered": (earliest or 0) <= fleet.truth.best_age <= (latest or math.inf),
        "worse": truth > fleet.logged_gain * (1 + 1e-6) and not kept,
        "harm": truth / fleet.logged_gain - 1,
        "planned": result.age is not None,
        "loss": truth / fleet.truth.best_gain - 1,
        "width": (high - low) / truth,
    }


def trials(laws, count, seed, failures):
    kinds = islice(cycle(product(fleets.SCHEMES, laws)), count)
    return pd.DataFrame(
        judge(fleets.make_fleet(law, scheme, failures, np.random.default_rng([seed, len(laws), k])))
        for k, (scheme, law) in enumerate(kinds)
    )


def summary(rows):
    percentages = {
        "covered": rows["covered"].mean(),
        "saving cov.": rows["saving covered"].mean(),
        "age cov.": rows["age covered"].mean(),
        "worse": rows["worse"].mean(),
        "worse by 1%": (rows["harm"] > 0.01).mean(),
        "planned": rows["planned"].mean(),
        "median loss": rows["loss"].median(),
        "90% loss": rows["loss"].quantile(0.9),
        "median width": rows["width"].median(),
        "spline": (rows["fitted"] == "spline").mean(),
    }
    return {"fleets": len(rows)} | {name: round(100 * x, 1) for name, x in percentages.items()}


def show(title, rows):
    bands = pd.cut(rows["unfinished"], [0, 0.45, 0.7, 1]).map("unfinished {}".format)
    parts = [("all", rows), *rows.groupby("law"), *rows.groupby("scheme"), *rows.groupby(bands)]
    print(f"\n{title}, in %; median failures {rows['failures'].median():.0f}")
    print(pd.DataFrame.from_dict({name: summary(x) for name, x in parts}, "index").to_string())


def simulated(count, seed, failures=200):
    count, seed, failures = int(count), int(seed), int(failures)
    show("Wear-out", trials(fleets.WITHIN + fleets.OUTSIDE, count, seed, failures))
    show("No wear-out", trials(fleets.NO_WEAR, count, seed, failures))


TIMED = """
import json, sys, time
start = time.perf_counter()
{}
answer = run()
first, times = time.perf_counter() - start, []
for _ in range(5):
    start = time.perf_counter()
    run()
    times.append(time.perf_counter() - start)
print(json.dumps(dict(zip(["shape", "scale", "age", "gain"], map(float, answer)),
                      first_seconds=first, warm_seconds=min(times))))
"""
SOJOURN = """
import sojourn
def run():
    column = {"age": "time", "failed": "event", "entry_age": "entry"}
    r = sojourn.replacement(sys.argv[1], column=column, law="weibull", planned_cost=1, failure_cost=6)
    return r.parameters["shape"], r.parameters["scale"], r.age, r.gain
"""
RELIFE = """
import numpy as np
from relife.lifetime_models import Weibull
from relife.policies import AgeReplacementPolicy
def run():
    age, event, entry = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T
    law = Weibull().fit(age, event=event.astype(bool), entry=entry)
    policy = AgeReplacementPolicy(law)
    best = policy.compute_optimal_ar(cf=6.0, cp=1.0)
    gain = policy.asymptotic_expected_equivalent_annual_cost(ar=best, cf=6.0, cp=1.0)
    shape, rate = law.get_params()
    return shape, 1 / rate, np.squeeze(best), np.squeeze(gain)
"""


def in_a_process(python, program, *arguments):
    done = subprocess.run([python, "-c", program, *arguments], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def beside_relife(path, python=sys.executable):
    ours = in_a_process(sys.executable, TIMED.format(SOJOURN), path)
    table = pd.DataFrame(
        {"sojourn": ours, "relife": in_a_process(python, TIMED.format(RELIFE), path)}
    )
    print(table.assign(ratio=table["sojourn"] / table["relife"]).to_string(float_format="%.8g"))


AT_SIZE = """
import json, re, sys, time
import sojourn
keywords = json.loads(sys.argv[3])
sojourn.replacement(sys.argv[1], **keywords)
start = time.process_time()
result = sojourn.replacement(sys.argv[2], **keywords)
seconds = time.process_time() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
print(json.dumps([seconds, peak, result.age, result.interval]))
"""


def large_records(form, rows, truth, rng):
    """Records with nearly every age, time and cost distinct, which is the hardest case for the reader."""
    if form == "lives":
        table = fleets.table_of_lives(truth, np.array([math.inf]), True, 2 * rows, 500, rng)[0]()
        return table[:rows].round(5), {"planned_cost": 1000, "failure_cost": 6000}
    table = fleets.work_orders(truth, np.linspace(200, 800), False, rows // 5, 2500, rng)[0]()
    table = table.sort_values("time")[:rows]
    table["time"] = (pd.Timestamp("2015") + pd.to_timedelta(table["time"], "D")).dt.round("s")
    table.insert(0, "order", [f"WO{k}" for k in range(len(table))])
    return table, {"failure": "CM", "planned": "PM"}


def at_size(*sizes):
    truth = fleets.Truth(np.exp(-(fleets.AGES**2.5)), 1000, 6000)
    for form, rows in product(("lives", "orders"), map(int, sizes or (250_000, 500_000, 10**6))):
        table, keywords = large_records(form, rows, truth, np.random.default_rng(rows))
        with TemporaryDirectory() as folder:
            small, large = (str(Path(folder, name)) for name in ("small.csv", "large.csv"))
            table.sample(min(rows, 20_000), random_state=0).to_csv(small, index=False)
            table.to_csv(large, index=False)
            seconds, peak, age, (low, high) = in_a_process(
                sys.executable, AT_SIZE, small, large, json.dumps(keywords)
            )
        print(
            f"{form:6} {len(table):9,} rows: {seconds:5.1f} s of CPU, {peak:4.0f} MB; age {age:.1f} "
            f"(best {truth.best_age:.1f}), gain {low:.4f} to {high:.4f} (true {truth.gain([age]):.4f})"
        )


if __name__ == "__main__":
    {"fleets": simulated, "relife": beside_relife, "size": at_size}[sys.argv[1]](*sys.argv[2:])
