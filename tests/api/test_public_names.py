"""The public names: what editors see of them, and what every result can do."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

import sojourn
from sojourn.agents.catalogue import AGENTS
from sojourn.report.solution_folder import solution_figures
from truth import CASES

MAINTENANCE = CASES / "published" / "tijms_maintenance.csv"
FUNCTIONS = [name for name in sojourn.__all__ if inspect.isfunction(getattr(sojourn, name))]


class Stock(NamedTuple):
    shelf: int
    action: int


def shop():
    def outcomes(state, order):
        return sojourn.Outcome(((state[0] + 1) % 3, order), cost=abs(order - state[0] % 2))

    return sojourn.SMDP.from_function(outcomes, actions=[0, 1], start=[Stock(0, 0)])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_typed_and_documented(name):
    function = getattr(sojourn, name)
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.annotation is not parameter.empty
        assert re.search(rf"^ +{parameter.name}: \w|^ +{parameter.name}: `", function.__doc__, re.M)


def test_help_loads_no_numerical_library():
    code = (
        "import sys, atexit, sojourn.cli; sys.argv = ['sojourn', 'train', '--help']\n"
        "atexit.register(lambda: print({'numpy', 'gymnasium'} & set(sys.modules))); sojourn.cli.main()"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "--eval-every" in re.sub(r"\x1b\[[\d;]*m", "", printed) and printed.endswith("set()\n")


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: sojourn.solve(MAINTENANCE), "The best policy has a cost of 0.433789954"),
        (
            lambda: sojourn.evaluate(shop(), lambda _: 0),
            "Against the optimum of 0 it loses 0.333333",
        ),
        (
            lambda: sojourn.evaluate(shop(), lambda _: 0, steps=100),
            "policy&#39;s cost per unit time is 0.333",
        ),
        (lambda: sojourn.subgoals("four-rooms"), "Found 4 subgoals"),
        (lambda: sojourn.train(shop(), "sarsa", steps=3000, eval_every=1000), "Best kept"),
    ],
    ids=["solution", "priced", "estimate", "subgoals", "run"],
)
def test_a_result_gives_one_page_whether_saved_or_not(make, words):
    result = make()
    page = result.report("direct.html").read_text()
    assert words in page and sojourn.write_report(result.save("saved")).read_text() == page
    with pytest.raises(sojourn.InputError, match="never overwritten"):
        result.save("saved")


def test_a_frame_a_path_and_a_solution_go_where_a_model_or_policy_does():
    best, frame = sojourn.solve(MAINTENANCE), pd.read_csv(MAINTENANCE)
    assert sojourn.solve(sojourn.SMDP.read(frame)).gain == best.gain == sojourn.solve(frame).gain
    assert sojourn.evaluate(frame, best).gain == pytest.approx(95 / 219)
    assert best.method == "policy iteration" and best.iterations >= 1


def test_a_tuple_finds_its_state_however_the_model_spells_it():
    Path("t.csv").write_text('state,action,next_state,cost\n"4,3",a,"4,3",2\n"4,3",b,"4,3",1\n')
    assert sojourn.solve("t.csv").policy[4, 3] == "b" and sojourn.solve(shop()).policy[1, 0] == 1
    network = sojourn.train("t.csv", "actor-critic", steps=200, figures=False)
    assert sojourn.Run.open(network.path).policy[4, 3] == network.result["policy"]["4,3"]
    with pytest.raises(KeyError):
        sojourn.solve("t.csv").policy[3, 4]


def test_a_named_tuple_names_the_columns_and_the_axes():
    best = sojourn.solve(shop())
    frame = best.to_frame()
    assert list(zip(frame["shelf"], frame["state.action"], strict=True)) == list(frame.index)
    assert frame["action"].tolist() == (frame["shelf"] % 2).tolist()
    (axes,) = dict(solution_figures(best.record))["policy"].axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("shelf", "action")
    assert sojourn.evaluate(shop(), best.save("best") / "policy.csv").gain == 0
    run = sojourn.train(shop(), "sarsa", steps=2000, figures=False)
    table = pd.read_csv(sojourn.resume(run.path, steps=4000).path / "policy.csv")
    assert table["shelf"].astype(str).equals(table["state"].str[0])


def test_a_run_is_priced_at_its_own_goal_and_a_solution_by_its_folder():
    run = sojourn.train("four-rooms", "q-learning", seed=1, figures=False)
    own = sojourn.evaluate("four-rooms", run)
    assert own.record.goal == run.manifest.goal != sojourn.pose("four-rooms").goal
    assert own.score == pytest.approx(sojourn.solve("four-rooms", seed=1).score, rel=0.05)
    best = sojourn.solve(pd.read_csv(MAINTENANCE))
    assert best.policy[4] == best.policy["4"]
    assert sojourn.evaluate(MAINTENANCE, best.save("best")).gain == pytest.approx(best.gain)


def test_the_list_has_every_agent(command):
    assert command.json("list")["agents"].keys() == AGENTS.keys()
    assert command.json("list", "oc-sqo")["settings"]["options"]["default"] == "auto"
