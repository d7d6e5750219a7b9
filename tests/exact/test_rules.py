"""Rules. Their sentences are read back as a crew would read them, and priced apart."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pytest

import sojourn
from sojourn import SMDP, InputError, Outcome
from sojourn.core.parts import parts_in


def followed(rule, names):
    """The policy that the sentences spell out. Exactly one must apply to each state."""

    def holds(condition, state):
        python = condition.replace("≤", "<=").replace("≥", ">=").replace(" = ", " == ")
        python = re.sub(
            r" is (not )?(\w+)", lambda m: f" {'!=' if m[1] else '=='} '{m[2]}'", python
        )
        return eval(python, dict(zip(names, state, strict=True)))

    def policy(state):
        pairs = (sentence.split(" when ") for sentence in rule)
        (action,) = (action for action, condition in pairs if holds(condition, state))
        return action

    return policy


def test_the_tandem_needs_few_sentences():
    model = sojourn.load("tandem", arguments={"places": 25})
    best = sojourn.solve(model, rule=True)
    again = sojourn.evaluate(model, followed(best.rule, ["queue_1", "queue_2"]))
    assert len(best.rule) <= 8 and best.score < best.rule_score < 1.01 * best.score
    assert again.score == pytest.approx(best.rule_score)
    assert len(sojourn.solve(model, rule_loss="20%").rule) < len(best.rule)


class Machine(NamedTuple):
    wear: int
    load: str


def machine(heavy_cost):
    def outcomes(state, action):
        wear, load = state
        worn = 0 if action == "replace" else min(wear + 1, 9)
        cost = 40 if action == "replace" else wear**2 * (heavy_cost if load == "heavy" else 1)
        return [Outcome((worn, each), 0.5, cost=cost) for each in ("light", "heavy")]

    return SMDP.from_function(outcomes, actions=["run", "replace"], start=[Machine(0, "light")])


@pytest.mark.parametrize(("heavy_cost", "rate"), [(1, 0), (1.3, 0.1), (6, 0), (6, 0.1)])
def test_two_sentences_are_given_whenever_a_threshold_is_good_enough(heavy_cost, rate):
    model = machine(heavy_cost)
    best = sojourn.solve(model, rule=True, discount_rate=rate)
    thresholds = (
        sojourn.evaluate(
            model,
            ["run" if wear < k else "replace" for wear, _ in model.states],
            discount_rate=rate,
        )
        for k in range(10)
    )
    is_enough = min(each.score for each in thresholds) <= 1.01 * best.score
    assert (len(best.rule) == 2) == is_enough == (heavy_cost < 2)
    again = sojourn.evaluate(model, followed(best.rule, Machine._fields), discount_rate=rate)
    assert again.score == pytest.approx(best.rule_score) and again.score <= 1.01 * best.score


def test_where_no_small_rule_is_good_enough_the_best_found_is_priced():
    def outcomes(state, action):
        return Outcome((state + 1) % 60, cost=1 + (action != state % 2))

    best = sojourn.solve(SMDP.from_function(outcomes, actions=[0, 1], start=[0]), rule=True)
    assert 1.01 < best.rule_score < 1.45 and "No rule of up to 16" in best.notes[0]


def test_continuous_actions_become_round_numbers():
    best = sojourn.solve("service-rate", rule=True)
    speed = followed(best.rule, ["state"])
    again = sojourn.evaluate("service-rate", lambda jobs: float(speed([jobs])))
    assert len(best.rule) <= 4 and again.score == pytest.approx(best.rule_score)
    assert best.rule_score < 1.01 * best.score


def test_a_continuous_action_gets_the_digits_that_it_needs():
    def outcomes(state, action):
        return Outcome(0, cost=1 + (action - 1234) ** 2)

    best = sojourn.solve(
        SMDP.from_function(outcomes, actions=sojourn.Interval(0, 5000), start=[0]), rule=True
    )
    assert best.rule == ["always 1234.0"] and best.rule_score == 1


def test_the_page_leads_with_the_rule_and_the_saving(command):
    rows = ["state,action,next_state,cost,measure_rate:down"]
    for k in range(6):
        rows += [f"wear {k},run,wear {min(k + 1, 5)},{k * k},", f"wear {k},replace,wear 0,15,1"]
    Path("m.csv").write_text("\n".join(rows))
    Path("today.csv").write_text(
        "state,action\n" + "".join(f"wear {k},replace\n" for k in range(6))
    )
    asked = "m.csv", "--rule", "--practice", "today.csv", "--time-unit", "day", "--out", "best"
    answer = command.json("solve", *asked)
    assert answer["rule"] == ["run when wear ≤ 2", "replace when wear ≥ 3"]
    assert answer["rule_score"] == pytest.approx(5) and answer["practice"][
        "saving"
    ] == pytest.approx(10)
    page = sojourn.write_report("best").read_text()
    places = [
        page.index(each) for each in ("saves 10 a day (66.7%)", "wear ≥ 3", "down", "Error bound")
    ]
    assert places == sorted(places)
    assert sojourn.evaluate("m.csv", "best/rule.csv").score == pytest.approx(5)


@dataclass(frozen=True)
class Stock:
    shelf: int
    season: str


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        (["10", "-2", "failed", "1.5"], {"state": ["-2", "1.5", "10", "failed"]}),
        (["100k", "25k"], {"state": ["25k", "100k"]}),
        (["wear_10", "wear_9"], {"wear": ["9", "10"]}),
        (["3_6", "2_6", "2_5"], {"part 1": ["2", "3"], "part 2": ["5", "6"]}),
        (["q=1, up", "q=0, down"], {"q": ["0", "1"], "part 2": ["down", "up"]}),
        (["very_worn", "not_worn"], {"state": ["not_worn", "very_worn"]}),
        (
            [str(Stock(*each)) for each in product([2, 10], ["wet", "dry"])],
            {"shelf": ["2", "10"], "season": ["dry", "wet"]},
        ),
    ],
)
def test_parts_are_read_from_labels(labels, parts):
    assert {part.name: part.values for part in parts_in(labels)} == parts


@pytest.mark.parametrize("loss", [2, "-1%", "some"])
def test_a_loss_that_is_no_share_is_refused(loss):
    with pytest.raises(InputError, match="share below 1"):
        sojourn.solve("tandem", rule_loss=loss)
