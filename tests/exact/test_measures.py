"""Measures and the cost by action, against closed forms."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn import SMDP, Event, InputError, Interval, Outcome
from sojourn.core.storage import read_checkpoint, write_checkpoint
from sojourn.model.stored import export_model, restore_model
from truth import SmallModel

HEADER = "state,action,next_state,duration,cost,measure:failures,measure_rate:down"
ROWS = "up,run,broken,8,1,,\nbroken,mend,up,2,30,1,1\n"


def read(header=HEADER, rows=ROWS, **more):
    Path("model.csv").write_text(f"{header}\n{rows}")
    return SMDP.read("model.csv", **more)


def test_a_machine_that_alternates(command):
    solution = sojourn.solve(read())
    assert solution.measures == pytest.approx({"failures": 0.1, "down": 0.2})
    assert solution.by_action == pytest.approx({"run": 0.1, "mend": 3})
    assert "failures" in command("solve", "model.csv", "--out", "saved").out
    assert "The cost by action" in sojourn.write_report("saved").read_text()

    cycles = math.exp(-0.8) / (1 - math.exp(-1))
    expected = {"failures": cycles, "down": cycles * (1 - math.exp(-0.2)) / 0.1}
    assert sojourn.solve(read(), discount_rate=0.1).measures == pytest.approx(expected)
    assert sojourn.solve(read(), terminal="broken").measures == {"failures": 0, "down": 0}


@pytest.mark.parametrize(
    ("last", "column"),
    [
        ("Measure: failures (count),Measure Rate : down", None),
        ("Faults,Stopped", {"measure:failures": "Faults", "measure_rate:down": "Stopped"}),
    ],
)
def test_headings_as_people_write_them(last, column):
    model = read(f"state,action,next_state,duration,cost,{last}", column=column)
    assert sojourn.solve(model).measures == pytest.approx({"failures": 0.1, "down": 0.2})


def test_a_name_is_no_unit_but_a_bracketed_rate_is():
    header = "state,action,next_state,duration (days),cost,measure:cost per hour,measure_rate:"
    assert read(header + "hours down").measures == ["cost per hour", "hours down"]
    assert sojourn.solve(pd.read_csv("model.csv")).measures["hours down"] == pytest.approx(0.2)
    with pytest.raises(InputError, match="different units of time"):
        read(header + "leak (litres per hour)")
    with pytest.raises(InputError, match="names no measure"):
        read(header)
    with pytest.raises(InputError, match=r"row 3, column measure:failures"):
        read(rows=ROWS.replace("30,1", "30,yes"))


def test_events_give_erlangs_loss_formula():
    def events(busy, _):
        yield Event(min(busy + 1, 4), 3.0, cost=1, measures={"lost": busy == 4})
        yield Event(max(busy - 1, 0), busy, measure_rates={"busy": busy})

    blocked = 3**4 / 24 / sum(3**k / math.factorial(k) for k in range(5))
    model = SMDP.from_function(events, actions=["admit"], start=[0])
    write_checkpoint(Path("model.safetensors"), export_model(model))
    for each in (model, restore_model(read_checkpoint(Path("model.safetensors")))):
        assert sojourn.solve(each).measures == pytest.approx(
            {"lost": 3 * blocked, "busy": 3 * (1 - blocked)}
        )


def test_a_continuous_action_and_a_policy_that_draws():
    def outcomes(_, age):
        return Outcome("new", duration=age, cost=4 + age**2, measures={"stops": 1})

    model = SMDP.from_function(outcomes, actions=Interval(0.1, 9), start=["new"])
    assert sojourn.solve(model).measures == pytest.approx({"stops": 1 / 2}, rel=1e-4)
    drawn = sojourn.evaluate(model, {"new": {1: 0.25, 3: 0.75}})
    assert drawn.measures == pytest.approx({"stops": 1 / 2.5})
    assert drawn.by_action == pytest.approx({1: 0.25 * 5 / 2.5, 3: 0.75 * 13 / 2.5})


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("rate", [0, 0.1])
def test_the_cost_as_a_measure_and_by_action_is_the_score(seed, rate):
    small = SmallModel(seed)
    model = SMDP.from_arrays(
        small.p,
        state_index=small.state,
        reward=small.cost,
        duration=small.time if seed % 2 else 1.0,
        measures={"again": small.cost},
        measure_rates={"time": 1},
    )
    solution = sojourn.solve(model, discount_rate=rate)
    expected = {"again": solution.score, "time": 1 / (rate or 1)}
    assert solution.measures == pytest.approx(expected, abs=1e-9)
    assert sum(solution.by_action.values()) == pytest.approx(solution.score, abs=1e-9)


def test_a_measure_that_goes_on_while_the_cost_rests_has_no_total():
    solution = sojourn.solve(read(rows="a,go,b,1,5,1,\nb,rest,b,1,0,,1\n"), discount_factor=1)
    assert solution.score == 5 and solution.to_dict()["measures"] == {"failures": 1, "down": None}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["down"], "are a dict"),
        ({"down": "x"}, "not a number"),
        ({"down": np.nan}, "not a finite"),
        ({3: 1}, "named 3"),
    ],
)
def test_refusals(given, words):
    with pytest.raises(InputError, match=words):
        SMDP.from_function(lambda *_: Outcome(0, cost=1, measures=given), actions=[0], start=[0])
