"""A trial is reused, and a run resumed, only on what it began with."""

import json
import shutil
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from math import log
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import sojourn
from sojourn.agents.tabular import q_learning
from sojourn.core import formats
from sojourn.core.storage import read_checkpoint
from sojourn.report import comparison_folder

PROJECT = {
    "shop.py": """
import importlib
import gymnasium as gym
from shop_parts import prices

bonus = importlib.import_module("shop_bonus").BONUS
open("log.txt", "a").write("loaded")

class Shop(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        import shop_tip
        return 0, 1.0 + prices.TOTAL + bonus + shop_tip.TIP, True, False, {}
""",
    "shop_parts/__init__.py": "",
    "shop_parts/prices.py": """
from pathlib import Path
from .tax import TAX

TOTAL = TAX + float(Path(__file__).with_name("price.txt").read_text())
""",
    "shop_parts/tax.py": "TAX = 1.0",
    "shop_parts/price.txt": "1.0",
    "shop_bonus.py": "BONUS = 1.0",
    "shop_tip.py": "TIP = 1.0",
    "unrelated.py": "X = 1.0",
}
DECISIVE = "shop.py", "shop_parts/tax.py", "shop_parts/price.txt", "shop_bonus.py", "shop_tip.py"
TABLE = "state,action,next_state,cost,duration\na,go,b,1.0,1\nb,go,a,5,2\n"


@pytest.fixture(autouse=True)
def _fresh_imports_and_no_figures(monkeypatch):
    monkeypatch.setattr(comparison_folder, "comparison_figures", lambda _: [])
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # it goes by whole seconds
    yield
    for name in [name for name in sys.modules if name.startswith("shop")]:
        del sys.modules[name]


def write(files, folder="."):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, "utf-8")


def edit(name, old="1.0", new="2.0"):
    Path(name).write_text(Path(name).read_text("utf-8").replace(old, new), "utf-8")


def compare(problem, more="", agent='"sarsa"', folder="."):
    """How many trials ran, and the score."""
    text = f'problems = ["{problem}"]\nagents = [{agent}]\nseeds = 1\nsteps = 20\n{more}'
    write({"e.toml": text}, folder)
    with ThreadPoolExecutor(1) as worker:
        done = sojourn.compare(Path(folder, "e.toml"), out=Path(folder, "out"), jobs=worker)
    assert not done.result["failures"]
    return done.result["ran"], pytest.approx(done.trials["score"][0])


def test_every_edit_behind_a_script_reruns_its_trials_and_no_other_does():
    write(PROJECT)
    assert compare("shop.py:Shop") == (1, 5)
    for score, name in enumerate(DECISIVE, 6):
        edit(name)
        assert compare("shop.py:Shop") == (1, score), name
    edit("unrelated.py")
    edit("log.txt", "loaded")
    assert compare("shop.py:Shop") == (0, 10)
    assert len(list(Path("out").glob("*/*/result.json"))) == 6


def test_so_does_an_edit_to_data_that_is_read_only_in_training():
    late = """
from shop import Shop

class Late(Shop):
    episodes = 0

    def step(self, action):
        self.episodes += 1
        if self.episodes == 15:
            open("late.txt").close()
        return super().step(action)
"""
    write(PROJECT | {"late.py": late, "late.txt": "1.0"})
    assert [compare("late.py:Late")[0] for _ in range(2)] == [1, 0]
    edit("late.txt")
    assert compare("late.py:Late")[0] == 1


def test_so_does_an_edit_behind_a_gymnasium_id():
    registers = 'import gymnasium\ngymnasium.register("Shop-v0", "shop:Shop")'
    write(PROJECT | {"shop_ids.py": registers})
    sys.path.append(str(Path.cwd()))
    assert compare("shop_ids:Shop-v0") == (1, 5)
    assert compare("shop_ids:Shop-v0") == (0, 5)
    edit("shop_parts/tax.py")
    with pytest.warns(UserWarning, match="Overriding"):
        assert compare("shop_ids:Shop-v0") == (1, 6)


def test_two_modules_of_one_name_are_not_mixed_up():
    write(PROJECT, "a")
    write(PROJECT | {"shop_bonus.py": "BONUS = 7.0", "shop_tip.py": "TIP = 7.0"}, "b")
    with pytest.raises(sojourn.InputError, match="already been imported"):
        compare('a/shop.py:Shop", "b/shop.py:Shop')


def test_a_changed_table_default_or_version_reruns_the_trials(monkeypatch):
    write({"t.csv": TABLE}, "first")
    assert compare("t.csv", folder="first") == (1, 2)
    shutil.copytree("first", ".", dirs_exist_ok=True)
    assert compare("t.csv") == (0, 2)
    edit("t.csv", new="4.0")
    assert compare("t.csv") == (1, 3)
    defaults, version = q_learning.value_defaults, formats.version
    monkeypatch.setattr(q_learning, "value_defaults", lambda *a: defaults(*a) | {"epsilon": 0.77})
    assert compare("t.csv") == (1, 3)
    monkeypatch.setattr(formats, "version", lambda n: "9.9" if n == "sojourn" else version(n))
    assert compare("t.csv") == (1, 3)
    assert compare("t.csv") == (0, 3)


def test_an_unfinished_comparison_without_records_goes_on():
    write({"t.csv": TABLE})
    compare("t.csv")
    for name in ("comparison.json", "trials.csv", "trial.json"):
        next(Path("out").rglob(name)).unlink()
    assert compare("t.csv") == (0, 2)


def stopped(full_disk, problem, agent="sarsa", **terms):
    with full_disk(after=2), pytest.raises(sojourn.TrainingError, match="No space"):
        sojourn.train(problem, agent, steps=600, out="run", **terms)


@pytest.mark.parametrize("name", DECISIVE)
def test_resume_refuses_changed_code_until_it_is_named_again(command, full_disk, name):
    write(PROJECT)
    stopped(full_disk, "shop.py:Shop")
    edit(name)
    refusal = command.refusal("resume", "run")
    assert f"{Path(name).resolve()} has changed" in refusal and "--problem" in refusal
    if name == "shop_parts/tax.py":
        assert command.json("resume", "run", "--problem", "shop.py:Shop")["score"] == 6


def test_resume_says_that_it_keeps_to_its_copy_of_a_changed_table(command, full_disk):
    write({"t.csv": TABLE})
    stopped(full_disk, "t.csv")
    edit("t.csv")
    output = command("resume", "run", "--json")
    assert "t.csv has changed" in output.err
    assert json.loads(output.out)["score"] == pytest.approx(2)


RING = """
import sojourn

def outcomes(state, action):
    yield sojourn.Outcome((state + action) % 5, cost=state * action)

features = lambda state: [state / 5, state % 2]
ring = sojourn.Dynamics(outcomes, actions=[1, 2], start=[0], features=features).listed()
"""


@pytest.mark.parametrize("stored", [True, False], ids=["from its copy", "as 0.1.0 left it"])
def test_resume_keeps_a_listed_models_own_features(full_disk, stored):
    write({"ring.py": RING})
    agent = sojourn.ActorCritic(envs=4, rollout=16, hidden=8, epochs=1)
    whole = sojourn.train("ring.py:ring", agent, steps=600, figures=False)
    stopped(full_disk, "ring.py:ring", agent)
    if stored:
        Path("ring.py").unlink()
    else:
        model = read_checkpoint(Path("run/model.safetensors"))
        del model["features"]
        sojourn.core.storage.write_checkpoint(Path("run/model.safetensors"), model)
        edit("run/run.json", '"sources"', '"unknown"')
    resumed = sojourn.resume("run")
    assert resumed.metrics.equals(whole.metrics) and resumed.score == whole.score


def test_hardware_is_checked_where_the_trial_runs(monkeypatch):
    class Elsewhere(Executor):
        def submit(self, *_):
            (future := Future()).set_exception(RuntimeError("arrived"))
            return future

    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1, available=1))
    for settings, lack in (('device = "cuda"', "no GPU"), ("", "GB is free")):
        agents = f'agents = [{{ agent = "dqn", settings = {{ {settings} }} }}]'
        write({"e.toml": f'problems = ["CartPole-v1"]\n{agents}\nseeds = 1\nsteps = 20'})
        with pytest.raises(sojourn.InputError, match=lack):
            sojourn.compare("e.toml")
        assert (
            sojourn.compare("e.toml", jobs=Elsewhere()).result["failures"][0]["error"] == "arrived"
        )
        with ThreadPoolExecutor(1) as weak:
            assert lack in sojourn.compare("e.toml", jobs=weak).result["failures"][0]["error"]


def test_a_table_is_read_as_asked_by_every_command(command, full_disk):
    table = TABLE.replace("duration", "дни").replace("\nb,", "\nб,").replace(",b,", ",б,")
    Path("t.csv").write_bytes(table.encode("cp1251"))
    reading = {"encoding": "cp1251", "column": {"duration": "дни"}, "time_unit": "day"}
    flags = "--encoding", "cp1251", "--column", "duration=дни", "--time-unit", "day"
    keys = 'encoding = "cp1251"\ncolumn = { duration = "дни" }\ntime_unit = "day"\n'
    beta = 1.08 ** (-1 / 365.25)
    value = (1 + 5 * beta) / (1 - beta**3)

    assert compare("t.csv", keys) == (1, 2)
    edit("e.toml", keys, "")
    alike = command.json("compare", "e.toml", "--out", "out", *flags)
    assert (alike["ran"], alike["finished"]) == (0, 1)
    assert compare("t.csv", keys + 'discount_rate = "8%/year"') == (1, value)
    stopped(full_disk, "t.csv", discount_rate="8%/year", **reading)
    run = sojourn.resume("run")
    assert run.manifest.criterion.rate == pytest.approx(-log(beta))
    assert run.score == pytest.approx(value) and set(run.policy) == {"a", "б"}
    assert "б" in run.report().read_text("utf-8")
    assert sojourn.evaluate(sojourn.SMDP.read("t.csv", **reading), run).gain == pytest.approx(2)
    trained = command.json("train", "t.csv", "--agent", "sarsa", "--steps", 20, *flags)
    assert trained["score"] == pytest.approx(2) and trained["time_unit"] == "day"
    assert "б" in command.json("subgoals", "t.csv", "--steps", 200, *flags)["regions"]
