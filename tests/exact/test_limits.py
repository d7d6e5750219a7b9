"""Limits, against the linear program over occupation measures."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import sojourn
from sojourn import SMDP, Event, InputError
from truth import SmallModel

MACHINE = """state,action,next_state,duration,cost,measure_rate:down
up,run,broken,8,0,
broken,slow,up,4,12,1
broken,fast,up,2,30,1
"""


def least_cost(small, measures, bounds, rate, start):
    """Kallenberg's program, with flows per unit time. None if it has no solution."""
    own, phi = np.eye(small.n)[small.state], np.exp(-rate * small.time)
    balance, amounts = (own - phi[:, None] * small.p).T, np.vstack([small.cost, measures])
    if not rate:
        balance = np.block([[balance, 0 * balance], [own.T * small.time, balance]])
        start, amounts = np.append(0 * start, start), np.hstack([amounts, 0 * amounts])
    return linprog(amounts[0], amounts[1:], bounds, balance, start).fun


def random_case(seed, rate, **kind):
    small, rng = SmallModel(seed, **kind), np.random.default_rng([seed, 1])
    measures = rng.integers(0, 4, (rng.integers(1, 4), len(small.state))).astype(float)
    named = {f"m{k}": each for k, each in enumerate(measures)}
    model = SMDP.from_arrays(
        small.p, state_index=small.state, cost=small.cost, duration=small.time, measures=named
    )
    # Between two policies' measures, or a little below.
    policies = [rng.integers(np.diff(model.first_row)) for _ in range(2)]
    ends = [sojourn.evaluate(model, each, discount_rate=rate).measures for each in policies]
    return (
        small,
        model,
        measures,
        np.mean([[*each.values()] for each in ends], 0) * rng.choice([1, 0.9]),
    )


def check(small, model, measures, bounds, rate):
    limits = [f"m{k}<={bound!r}" for k, bound in enumerate(bounds.tolist())]
    start = np.eye(small.n)[0]
    if (truth := least_cost(small, measures, bounds, rate, start)) is None:
        with pytest.raises(InputError, match="no policy meets"):
            sojourn.solve(model, subject_to=limits, discount_rate=rate)
        return None
    best = sojourn.solve(model, subject_to=limits, discount_rate=rate)
    assert best.score == pytest.approx(truth, rel=1e-8, abs=1e-8) and best.error_bound < 1e-6
    parts = best.lottery or [(1, sojourn.evaluate(model, dict(best.policy), discount_rate=rate))]
    assert sum(chance * each.score for chance, each in parts) == pytest.approx(truth, abs=1e-7)
    reached = sum(chance * np.array([*each.measures.values()]) for chance, each in parts)
    assert (reached <= bounds + 1e-7).all()
    assert best.lottery or sum(isinstance(each, dict) for each in best.policy) <= len(limits)
    if best.unmixed:
        assert (np.array([*best.unmixed.measures.values()]) <= bounds + 1e-7).all()
    return best


@pytest.mark.parametrize("rate", [0, 0.1])
def test_random_models_agree_with_the_linear_program(rate):
    answers = [check(*random_case(seed, rate), rate) for seed in range(40)]
    assert sum(each is None for each in answers) > 2
    assert sum(bool(each and max(each.prices.values()) > 0) for each in answers) > 10
    assert any(each and each.lottery for each in answers) == (not rate)


def test_a_price_a_mixture_and_the_best_unmixed_policy(command):
    Path("machine.csv").write_text(MACHINE)
    arguments = "solve", "machine.csv", "--subject-to", "Down <= 25%"
    answer = json.loads(command(*arguments, "--json", "--out", "saved").out)
    # The two repairs give (down, cost) = (1/3, 1) and (1/5, 3), and mixtures lie on the line between.
    assert answer["gain"] == pytest.approx(2.25)
    assert answer["limits"] == [
        {"limit": "down <= 0.25", "value": pytest.approx(0.25), "price": pytest.approx(15)}
    ]
    assert answer["policy"]["broken"] == pytest.approx({"slow": 1 / 3, "fast": 2 / 3})
    assert answer["unmixed"]["score"] == pytest.approx(3)
    assert "Without draws" in sojourn.write_report("saved").read_text()
    assert sojourn.evaluate("machine.csv", "saved").gain == pytest.approx(2.25)

    slack = sojourn.solve("machine.csv", subject_to=["down<=0.5", "down>=0.1"])
    assert slack.gain == pytest.approx(1) and set(slack.prices.values()) == {0}


@pytest.mark.parametrize("rate", [0, 0.05])
def test_ties_in_every_state_are_mixed_in_no_more_states_than_limits(rate):
    def events(place, action):
        rates = {"a": action == "a", "b": action == "b"}
        return Event((place + 1) % 30, 1.0, cost_rate=action == "neither", measure_rates=rates)

    ring = SMDP.from_function(events, actions=["a", "b", "neither"], start=[0])
    time = 1 / (rate or 1)
    limits = [f"a<={0.31 * time}", f"b<={0.25 * time}"]
    best = sojourn.solve(ring, subject_to=limits, discount_rate=rate)
    assert best.score == pytest.approx(0.44 * time)
    assert sum(isinstance(each, dict) for each in best.policy) <= 2


def test_where_no_repeated_draw_is_best_one_is_made_at_the_start(command):
    header = "state,action,next_state,reward,measure:noise\n"
    Path("stay.csv").write_text(header + "a,stay,a,4,1\na,leave,b,0,0\nb,stay,b,1,0\n")
    best = sojourn.solve("stay.csv", subject_to="noise<=0.25")
    assert best.score == pytest.approx(1.75) and best.measures == pytest.approx({"noise": 0.25})
    assert {each.policy["a"]: chance for chance, each in best.lottery} == pytest.approx(
        {"stay": 0.25, "leave": 0.75}
    )
    assert best.time_shares.tolist() == pytest.approx([0.25, 0.75])
    assert "Once, at the start" in command("solve", "stay.csv", "--subject-to", "noise<=0.25").out
    for given in (best, best.save("saved")):
        with pytest.raises(InputError, match="one whole policy at the start"):
            sojourn.evaluate("stay.csv", given)


def test_amounts_of_very_different_sizes():
    def choice(cost, measure):
        stay = np.ones((len(cost), 1))
        return SMDP.from_arrays(
            stay, state_index=[0] * len(cost), cost=cost, measures={"m": measure}
        )

    rare = choice([0, 5, 10], [1e6, 1e-9, 0])
    scores = [sojourn.solve(rare, subject_to=f"m<={bound}").score for bound in (0, 2e-10, 1e-9)]
    assert scores == pytest.approx([10, 9, 5])
    points = sojourn.frontier(choice([0, 1, 3, 1e10], [3, 2, 1, 0]), "m").points
    assert points["score"].tolist() == [0, 1, 3, 1e10]


@pytest.mark.parametrize("seed", range(15))
def test_the_frontier_is_the_linear_programs_answer_for_every_limit(seed):
    rate, sign = 0.1 * (seed % 2), 1 if seed % 3 else -1
    small, model, measures, _ = random_case(seed, rate)
    found = sojourn.frontier(model, "m0", more=sign < 0, discount_rate=rate)
    values, scores = sign * found.points["value"][::-1], found.points["score"][::-1]
    truth = partial(least_cost, small, sign * measures[:1], rate=rate, start=np.eye(small.n)[0])
    assert truth([values.min() - 1e-4]) is None and (np.diff(found.points["price"]) > 0).all()
    for bound in np.linspace(values.min() + 1e-9, values.max() + 0.1, 9):
        assert np.interp(bound, values, scores) == pytest.approx(truth([bound]), abs=1e-6)
    assert found.solution(-1).measures["m0"] == pytest.approx(sign * values.min(), abs=1e-9)


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ("dwon<=0.3", "Did you mean 'down'"),
        ("down=0.3", "cannot be read"),
        ("down<=1,200", "ambiguous"),
        ({"down": 0.3}, "cannot be read"),
        ("down<=0.1", "The least that down can be is 0.2"),
        ("down>=0.4", "The most that down can be is 0.333333333"),
        (["down>=0.3", "down<=0.25"], "with down >= 0.3. The least that down can then be is 0.3"),
    ],
)
def test_refusals(limits, words):
    Path("machine.csv").write_text(MACHINE)
    with pytest.raises(InputError, match=words):
        sojourn.solve("machine.csv", subject_to=limits)


def test_a_share_of_another_measure_and_a_bound_per_year():
    """With a share x of fast repairs, a cycle takes 12 - 2x days, of which 4 - 2x are down."""
    Path("m.csv").write_text(
        MACHINE.replace("down", "down,measure:repairs")
        .replace(",1\n", ",1,1\n")
        .replace("0,\n", "0,,\n")
    )
    best = sojourn.solve("m.csv", subject_to="down / repairs <= 3")
    assert best.score == pytest.approx(21 / 11) and best.to_dict()["limits"][0][
        "value"
    ] == pytest.approx(3)
    assert best.prices == {"down/repairs <= 3": pytest.approx(120 / 121)}
    with pytest.raises(InputError, match=r"least that down/repairs can be is 2\."):
        sojourn.solve("m.csv", subject_to="down/repairs<=1")
    yearly = sojourn.solve("m.csv", subject_to="down<=100 per year", time_unit="day")
    assert yearly.measures["down"] == pytest.approx(100 / 365.25)
    assert sojourn.frontier("m.csv", "down").record.changes == ["", "broken: slow → fast"]
