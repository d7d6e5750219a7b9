import numpy as np
import pytest
from scipy.optimize import approx_fprime

import sojourn
from sojourn.agents.actor.heads import BoxHead, heads_of
from sojourn.agents.actor.network import Network
from truth import CASES

PAPER = {"direct": 3.85850132, "direct-all": 3.84019099, "fit": 3.87109698}


def mixed_model():
    """A box in one state, an interval in another, and a list in the third."""
    sets = [sojourn.Box([0, 0], [1, 2]), sojourn.Interval(-1, 1), ["cheap", "dear"]]

    def outcomes(state, action):
        cost = 1 + (action == "dear" if state == 2 else np.sum((np.array(action) - 0.3) ** 2))
        return sojourn.Outcome((state + 1) % 3, cost=float(cost))

    return sojourn.SMDP.from_function(outcomes, actions=sets.__getitem__, start=[0])


@pytest.mark.parametrize("update", PAPER)
def test_the_papers_settings_do_as_well_as_the_paper(update):
    agent = sojourn.Actor.as_published(update).changed(
        iterations=500 if update == "direct" else 150
    )
    assert sojourn.train("actor-example", agent).score <= PAPER[update]


def test_the_default_comes_within_a_tenth_of_a_percent_and_inside_the_papers_bound():
    run = sojourn.train("actor-example", "actor", discount_rate=0.05, steps=1_000_000)
    assert run.result["steps"] == 1_000_000
    assert run.result["gap"] < 1e-3
    model = sojourn.load("actor-example")
    values = sojourn.evaluate(model, run.policy, discount_rate=0.05).values
    assert values.mean() == pytest.approx(run.score)
    assert (
        0.05 * (values - sojourn.solve(model, discount_rate=0.05).values).max()
        <= run.result["error_bound"]
    )


@pytest.mark.parametrize("update", PAPER)
@pytest.mark.parametrize(
    ("file", "terminal"),
    [
        ("published/tijms_maintenance", None),
        ("published/howard_foreman", None),
        ("awkward/instant_decisions", None),
        ("awkward/tied_self_loop", "done"),
    ],
)
def test_finite_models(update, file, terminal):
    agent = sojourn.Actor(update=update, iterations=150, descent_rate=0.2)
    run = sojourn.train(
        CASES / f"{file}.csv",
        agent,
        steps=300_000,
        terminal=terminal,
        discount_rate=terminal and 0.1,
    )
    assert run.result["gap"] < 1e-9


@pytest.mark.parametrize("update", ["fit", "direct-all"])
def test_mixed_sets_of_actions(update):
    run = sojourn.train(mixed_model(), sojourn.Actor(update=update, iterations=40), steps=20_000)
    assert run.score == pytest.approx(1, abs=1e-3)
    assert run.policy[2] == "cheap"


@pytest.mark.parametrize("rule", ["gain", "potentials", "improvement"])
def test_each_stopping_rule_stops_early(rule):
    result = sojourn.train("actor-example", sojourn.Actor(stop=rule, tolerance=0.5)).result
    assert result["stopped_by"] == rule
    assert result["iterations"] < 40


def test_gradients_match_finite_differences():
    rng, model = np.random.default_rng(0), mixed_model()
    lookahead = rng.normal(size=len(model.rows))
    for head in heads_of(model):
        network, inputs = Network(3, 4, head.width), rng.normal(size=(1, 3))
        theta, state = network.initial(rng), int(head.states[0])
        best = (
            {state: model.action_of(model.first_row[state] + 12)}
            if isinstance(head, BoxHead)
            else lookahead
        )
        for loss in (head.expected_cost(head.states, lookahead), head.misfit(head.states, best)):
            numerical = approx_fprime(
                theta, lambda t, n=network, x=inputs, f=loss: n.loss_and_gradient(t, x, f)[0]
            )
            assert network.loss_and_gradient(theta, inputs, loss)[1] == pytest.approx(
                numerical, abs=1e-5
            )
