import subprocess
import sys
from pathlib import Path

import pytest

from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"


def test_the_papers_example(command):
    average = command.json("solve", "actor-example")
    assert average["gain"] == pytest.approx(3.71756325, abs=1e-7)
    chosen = [average["policy"][state] for state in ("1", "5", "10", "15", "19", "31")]
    assert chosen == pytest.approx([0.5, 0.6458, 1.4972, 2.6485, 3.5, 3.5], abs=1e-4)
    values = command.json("solve", "actor-example", "--discount-rate", 0.05)["values"]
    assert [values["1"], values["31"]] == pytest.approx([68.0746963, 73.6511362], abs=1e-6)


@pytest.mark.parametrize("problem", ["actor-example", "four-rooms", MAINTENANCE])
def test_a_saved_policy_evaluates_to_the_optimum(command, problem):
    best = command.json("solve", problem, "--out", "best")
    again = command.json("evaluate", problem, "--policy", "best/policy.csv")
    assert again["values"] == pytest.approx(best["values"])
    assert again["loss"] == 0
    assert Path("best/policy.png").is_file()
    assert "never overwritten" in command.refusal("solve", problem, "--out", "best")


def test_evaluate_prices_todays_practice(command):
    Path("today.csv").write_text("state,action\n2,run\n3,run\n4,run\n")
    priced = command.json("evaluate", MAINTENANCE, "--policy", "today.csv")
    assert priced["gain"] == pytest.approx(20 / 39)  # Tijms gives 0.5128
    assert priced["loss"] == pytest.approx(20 / 39 - 95 / 219)
    assert "loses 0.079" in command("evaluate", MAINTENANCE, "--policy", "today.csv").out


def test_labels_are_not_markup_or_formulas(command):
    Path("odd.csv").write_text("state,action,next_state,cost\n[/b],=1+1,[/b],1\n")
    assert "[/b]" in command("solve", "odd.csv", "--out", "saved").out
    assert "'=1+1" in Path("saved/policy.csv").read_text("utf-8")
    assert command.json("evaluate", "odd.csv", "--policy", "saved/policy.csv")["gain"] == 1


def test_json_is_alone_even_if_the_model_prints(command):
    Path("own.py").write_text(
        "import sojourn\nprint('hello')\n"
        "def model():\n"
        "    stay = lambda state, action: sojourn.Outcome(0, cost=action)\n"
        "    return sojourn.SMDP.from_function(stay, actions=[3, 2], start=[0])\n"
    )
    assert command.json("solve", "own.py:model")["policy"] == {"0": "2"}


def test_train_reports_beside_the_optimum(command):
    result = command.json(
        "train", "four-rooms", "--agent", "oc-sqo", "--options", 3, "--episodes", 50
    )
    assert result["steps"] == result["exploration_steps"] + sum(
        c["steps"] for c in result["candidates"]
    )
    assert result["episode_length"] >= result["optimal_episode_length"]
    assert {file.stem for file in Path(result["run"], "figures").iterdir()} == {
        "learning",
        "candidates",
        "policy" if result["options"] == 1 else "options",
        *["usage"] * (result["options"] > 1),
        "reusable",
        "subgoals",
    }
    assert "optimum" in command("resume", result["run"]).out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("solve four-room", "four-rooms"),
        ("solve missing.csv", "no such file"),
        ("solve CartPole-v1", "sojourn train"),
        ("solve actor-example --discount-rate 1 --discount-factor 0.5", "not both"),
        ("solve actor-example --discount-factor 1.5", "1.5"),
        ("solve actor-example --terminal 99", "'99'"),
        ("train four-rooms --agent q-lerning", "q-learning"),
        ("train four-rooms --agent sarsa --set epsilom=0.1", "epsilon"),
        ("train four-rooms --agent sarsa --set epsilon=2", "less than or equal to 1"),
        ("train four-rooms --agent sarsa --set epsilon", "NAME=VALUE"),
        ("train four-rooms --agent sarsa --options 3", "options"),
        ("train four-rooms --agent option-critic --set max_options=3", "no effect"),
        ("train four-rooms --agent sarsa --steps 0", "steps"),
        ("train CartPole-v1 --agent sarsa", "finitely many"),
        ("train CartPole-v1 --agent actor", "needs a model"),
        ("train actor-example --agent actor --set update=fitt", "direct-all"),
        ("resume nowhere", "not a run folder"),
    ],
)
def test_bad_input_is_refused_before_any_work(command, arguments, words):
    assert words in command.refusal(*arguments.split())
    assert not Path("runs").exists()


def test_list_names_problems_agents_and_settings(command):
    listed = command.json("list")
    assert "four-rooms" in listed["problems"]
    for agent in listed["agents"]:
        assert "meaning" in command("list", agent).out


def test_help_imports_no_numerical_library():
    trace = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sojourn", "train", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in trace.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "numba", "pandas", "torch", "gymnasium", "matplotlib"}


def test_a_page_tells_how_the_table_was_read(command):
    Path("own.csv").write_text("state,action,next_state,took,cost\nup,run,up,2,10\n")
    for verb in ("solve", "fit"):
        command(verb, "own.csv", "--column", "duration=took", "--out", verb)
        command("report", verb)
        assert "duration=took" in Path(verb, "report.html").read_text("utf-8")
