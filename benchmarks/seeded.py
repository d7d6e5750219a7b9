"""Whether a change alters any result: `python benchmarks/seeded.py FILE`.

The first call records what a set of seeded commands print and save. Later calls, as on another commit,
list what differs from that record. Keys that are new are listed apart, since they break no program.
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.numpy import load_file

from sojourn import cli

ROOT = Path(__file__).parents[1]
MODELS = """
import sojourn
from sojourn import Box, Event

def events(jobs, speeds):
    cost_rate = sum(jobs) + sum(speed**2 for speed in speeds)
    for k, speed in enumerate(speeds):
        before, after = jobs[:k], jobs[k + 1 :]
        yield Event((*before, min(jobs[k] + 1, 5), *after), rate=1.0, cost_rate=cost_rate)
        if jobs[k]:
            yield Event((*before, jobs[k] - 1, *after), rate=speed)

queues = sojourn.Dynamics(events, actions=Box([0.5] * 2, [4] * 2), start=[(0, 0)])
gears = sojourn.Dynamics(events, actions=[(1, 1), (1, 3), (3, 1), (3, 3)], start=[(0, 0)])

def simulator():
    return sojourn.SMDP.read("machine.csv").to_env()
"""
EXPERIMENT = """
problems = ["four-rooms", "machine.csv"]
agents = ["q-learning", { agent = "option-critic", settings = { options = [1, 2] } }]
seeds = 3
steps = 20_000
"""
COMMANDS = {
    "solve": "solve machine.csv",
    "discounted": "solve machine.csv --discount-rate 0.05",
    "continuous": "solve actor-example",
    "tandem": "solve tandem",
    "large": "solve criss-cross",
    "map": "solve four-rooms --seed 3",
    "function": "solve models.py:gears",
    "fit": "fit log.csv",
    "replacement": "replacement work_orders.csv --column unit=Asset --column time=Completed "
    "--failure CM --planned PM",
    "subgoals": "subgoals four-rooms",
    "clusters": "subgoals CartPole-v1 --steps 3000",
    "over-options": "solve four-rooms --options-from subgoals",
    "actor": "train actor-example --agent actor --steps 50000 --discount-rate 0.05",
    "actor-finite": "train machine.csv --agent actor --steps 50000 --set update=direct-all",
    "q-map": "train four-rooms --agent q-learning --seed 2",
    "q-model": "train machine.csv --agent q-learning --steps 50000",
    "q-scan": "train actor-example --agent q-learning --steps 50000",
    "q-function": "train models.py:gears --agent q-learning --steps 50000",
    "q-env": "train FrozenLake-v1 --agent q-learning --steps 10000",
    "sarsa-simulator": "train models.py:simulator --agent sarsa --steps 10000",
    "sarsa-masks": "train Taxi-v4 --agent sarsa --steps 5000",
    "options-map": "train four-rooms --agent option-critic --episodes 300",
    "options-model": "train machine.csv --agent option-critic --steps 50000 --discount-rate 0.1",
    "options-env": "train FrozenLake-v1 --agent option-critic --steps 5000",
    "seeded-options": "train four-rooms --agent option-critic --set initial_options=subgoals",
    "grow": "train nine-rooms --agent oc-sqo --episodes 200",
    "race": "train nine-rooms --agent oc-sqo --set search=race --episodes 200 --jobs 1",
    "sweep": "train four-rooms --agent oc-sqo --steps 200000 --set estimate=visits "
    "--set search=sweep --jobs 1",
    "reuse": "train nine-rooms --options-from race --seed 1 --episodes 200",
    "ppo": "train CartPole-v1 --agent ppo --steps 2000",
    "ppo-box": "train Pendulum-v1 --agent ppo --steps 2000",
    "ppo-map": "train four-rooms --agent ppo --steps 1000",
    "dqn": "train CartPole-v1 --agent dqn --steps 2000",
    "dqn-model": "train machine.csv --agent dqn --steps 2000 --discount-rate 0.1",
    "deep-options": "train CartPole-v1 --agent option-critic --steps 2000",
    "one-step": "train CartPole-v1 --agent option-critic --steps 500 --set update=one-step",
    "deep-reuse": "train CartPole-v1 --options-from deep-options --steps 1000",
    "deep-race": "train CartPole-v1 --agent oc-sqo --set search=race --steps 6000 --jobs 1",
    "atari": "train ALE/Breakout-v5 --agent ppo --steps 256 --set threads=1",
    "expected": "train service-rate --agent actor-critic --steps 5000",
    "expected-unlisted": "train models.py:queues --agent actor-critic --steps 3000",
    "expected-finite": "train models.py:gears --agent actor-critic --steps 3000",
    "sampled": "train machine.csv --agent actor-critic --steps 3000 --set expectations=false",
    "price-table": "evaluate machine.csv --policy solve/policy.csv --discount-rate 0.1",
    "price-run": "evaluate machine.csv --policy q-model",
    "price-env-run": "evaluate machine.csv --policy sarsa-simulator",
    "price-network": "evaluate machine.csv --policy sampled",
    "price-map": "evaluate four-rooms --policy q-map --seed 2",
    "play-table": "evaluate machine.csv --policy solve/policy.csv --steps 20000",
    "play-function": "evaluate models.py:gears --policy function/policy.csv --steps 20000",
    "play-options": "evaluate four-rooms --policy options-map --steps 3000",
    "play-model-options": "evaluate machine.csv --policy options-model --steps 20000",
    "play-env": "evaluate FrozenLake-v1 --policy q-env/policy.csv --steps 3000",
    "play-network": "evaluate CartPole-v1 --policy deep-options --steps 1000",
    "compare": "compare experiment.toml --jobs 1",
}
CHANGES_ANYWAY = {"seconds", "versions", "sources", "reference", "trial.json"}


def printed(*arguments):
    with redirect_stdout(output := StringIO()), suppress(SystemExit):
        sys.argv = ["sojourn", *arguments]
        cli.main()
    return re.sub(r" in [\d.]+ s\b", "", output.getvalue())


def content(file):
    if file.suffix == ".json":
        return json.loads(file.read_text())
    if file.suffix == ".safetensors":  # its arrays, in any order
        arrays = (array for name, array in load_file(file).items() if name != "json")
        return sorted(hashlib.sha256(array.tobytes()).hexdigest()[:12] for array in arrays)
    return hashlib.sha256(file.read_bytes()).hexdigest()


def record():
    shutil.copy(ROOT / "tests/cases/published/tijms_maintenance.csv", "machine.csv")
    shutil.copy(ROOT / "docs/work_orders.csv", ".")
    stays = (f"{'ab'[k % 2]},{'xyz'[k % 3]},{'ba'[k % 2]},{k % 7}" for k in range(200))
    Path("log.csv").write_text("\n".join(["state,action,next_state,cost", *stays]))
    Path("models.py").write_text(MODELS)
    Path("experiment.toml").write_text(EXPERIMENT)
    results = {}
    for name, command in COMMANDS.items():
        results[name] = {"printed": printed(*shlex.split(command), "--out", name)}
        files = [*Path(name).glob("*.*"), *Path(name).glob("figures/*")]
        results[name] |= {file.name: content(file) for file in files if file.name != "trials.csv"}
    return results


def differences(old, new, where):
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        if old != new:
            yield f"changed {where}: {old!r:.100} to {new!r:.100}"
        return
    for key in [key for key in old | new if key not in CHANGES_ANYWAY]:
        if key in old and key in new:
            yield from differences(old[key], new[key], f"{where}/{key}")
        else:
            yield f"{'new' if key in new else 'gone'} {where}/{key}"


def main():
    file = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder, chdir(folder):
        results = record()
    if not file.exists():
        file.write_text(json.dumps(results))
        print(f"Recorded {len(results)} commands.")
        return
    found = sorted(differences(json.loads(file.read_text()), results, ""))
    print(os.linesep.join(found) or f"All {len(results)} commands give what they gave.")


if __name__ == "__main__":
    main()
