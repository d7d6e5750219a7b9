"""Models from functions and arrays, against closed forms."""

import numpy as np
import pytest
from scipy import sparse, stats

import sojourn
from sojourn import SMDP, Event, InputError, Outcome


def test_a_queue_written_as_events():
    def events(jobs, _):
        yield Event(jobs + 1, 1.0 * (jobs < 30), cost_rate=jobs)
        yield Event(jobs - 1, 2.0 * (jobs > 0))

    solution = sojourn.solve(SMDP.from_function(events, actions=["serve"], start=[0]))
    shares = 0.5 ** np.arange(31) / (2 - 0.5**30)
    assert solution.gain == pytest.approx(shares @ np.arange(31))
    assert solution.time_shares.to_numpy() == pytest.approx(shares)


def test_lump_and_rate_rewards_are_timed_as_documented():
    def stay(state, action):
        return Outcome("s", duration=stats.gamma(2), reward=1, reward_rate=3, end_reward=5)

    phi = 1.1**-2
    solution = sojourn.solve(
        SMDP.from_function(stay, actions=["a"], start=["s"]), discount_rate=0.1
    )
    assert solution.objective == "reward"
    assert solution.values["s"] == pytest.approx((1 + 3 * (1 - phi) / 0.1 + 5 * phi) / (1 - phi))


def test_a_state_without_actions_ends_the_process():
    model = SMDP.from_function(
        lambda state, _: Outcome((state[0] - 1, "x"), cost=2),
        actions=lambda state: ["down"] * state[0],
        start=[(3, "x")],
    )
    solution = sojourn.solve(model)
    assert (solution.criterion.name, solution.values[3, "x"], solution.policy[0, "x"]) == (
        "total",
        6,
        None,
    )


@pytest.mark.parametrize(
    ("outcomes", "words"),
    [
        (lambda s, a: Outcome(s + 1), "limit of 1,000 states"),
        (lambda s, a: Outcome(0, 0.5), "sum to 0.5"),
        (lambda s, a: [], "at least one"),
        (lambda s, a: [(0, 1.0)], "sojourn.Outcome"),
        (lambda s, a: Outcome(0, cost=np.nan), "finite"),
        (lambda s, a: Outcome(0, cost=1, reward=1), "both cost and reward"),
        (lambda s, a: Outcome([0]), "unhashable"),
        (lambda s, a: Event(0, -1), "rate"),
        (lambda s, a: [Event(0, 1, cost_rate=1), Event(0, 1, cost_rate=2)], "per unit time"),
    ],
)
def test_a_faulty_function_is_refused(outcomes, words):
    with pytest.raises(InputError, match=words):
        SMDP.from_function(outcomes, actions=["a"], start=[0], max_states=1000)


def test_arrays_in_any_row_order_and_safe_from_later_edits():
    transitions, cost = sparse.csr_array([[1.0, 0], [0, 1], [1, 0]]), np.array([4.0, 1, 3])
    model = SMDP.from_arrays(
        transitions,
        state_index=[1, 0, 0],
        cost=cost,
        duration=[1, sojourn.exponential(mean=2), 1],
        states=["x", "y"],
        actions=["back", "on", "stay"],
    )
    transitions.data[:], cost[:] = 9, 9
    solution = sojourn.solve(model)
    assert solution.gain == pytest.approx(5 / 3)
    assert solution.policy.to_dict() == {"x": "on", "y": "back"}
    assert solution.regrets().set_index("action")["regret"]["stay"] == pytest.approx(3 - 5 / 3)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"state_index": [0, 2]}, "between 0 and 1"),
        ({"state_index": [0]}, "2 integers"),
        ({"cost": [1, 2, 3]}, "one for each row"),
        ({"cost": [1, np.inf]}, "finite"),
        ({"costs": 1}, "Did you mean 'cost'"),
        ({"duration": np.array([1, -1])}, "row 1"),
        ({"transitions": [[1.1, -0.1], [0, 1]]}, "probability"),
        ({"transitions": [[0, 0], [0, 1]]}, "no outcome"),
    ],
)
def test_faulty_arrays_are_refused(change, words):
    with pytest.raises(InputError, match=words):
        SMDP.from_arrays(**{"transitions": np.eye(2), "state_index": [0, 1], "cost": 1} | change)
