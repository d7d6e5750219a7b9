"""Traps, rests, very long waits and gains of nearly 0."""

import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import sojourn
from sojourn import SMDP, Event, Interval, Outcome
from sojourn.exact import iteration
from truth import CASES


def spares(count, repairs):
    """Units fail at rate 1, and the system is lost when all are down. It earns until then."""

    def events(down, repair):
        yield Event(down + 1, 1.0, reward_rate=1)
        yield Event(max(down - 1, 0), repair)

    return SMDP.from_function(events, actions=lambda down: repairs * (down < count), start=[0])


def time_to_loss(count, repair):
    """The mean time from k down to k + 1 is 1 + repair + ... + repair^k."""
    return sum((count - k) * Fraction(repair) ** k for k in range(count))


@pytest.mark.parametrize(("count", "fastest"), [(6, 1e4), (12, 1e3), (40, 1e6), (400, 1.5)])
def test_a_mean_time_to_failure_far_beyond_1e15(count, fastest):
    found = sojourn.solve(spares(count, [0.5, fastest, 0.99 * fastest]))
    assert abs(Fraction(found.score) - time_to_loss(count, fastest)) <= found.error_bound
    assert set(found.policy[1:count]) == {fastest}
    expected = (1 - 1 / fastest) / fastest ** np.arange(3)
    assert found.time_shares.to_numpy()[:3] == pytest.approx(expected, rel=1e-6)


def test_a_long_wait_before_one_of_two_fates():
    def events(down, _):
        if isinstance(down, str):
            return Event(down, 1.0, cost_rate=float(down == "fire"))
        onward = [Event(down + 1, 1.0)] if down < 8 else [Event("fire", 1.0), Event("rust", 3.0)]
        return [*onward, Event(max(down - 1, 0), 1e4)]

    found = sojourn.solve(SMDP.from_function(events, actions=["run"], start=[0]))
    assert found.score == pytest.approx(0.25, rel=1e-10)
    assert found.time_shares[["fire", "rust"]].tolist() == pytest.approx([0.25, 0.75])


def test_a_time_beyond_every_float_is_refused():
    with pytest.raises(sojourn.SojournError, match="1e308"):
        sojourn.solve(spares(60, [1e6]))


def test_a_trap_in_every_form_of_the_answer(command):
    path = CASES / "faults" / "avoidable_trap.csv"
    found = sojourn.solve(SMDP.read(path), terminal="site")
    assert found.values["bogged"] == np.inf
    assert found.regrets()["regret"].tolist() == [0, np.inf, 0]
    assert found.time_shares["depot"] == 1
    assert command.json("solve", path, "--terminal", "site")["values"]["bogged"] is None
    assert "inf" in command("solve", path, "--terminal", "site", "--out", "saved").out
    assert command("report", "saved").out


def test_a_trap_that_pays_for_ever_is_refused():
    model = SMDP.from_arrays([[0, 1, 0], [0, 0, 1], [0, 0, 1]], state_index=[0, 0, 2], reward=1)
    with pytest.raises(sojourn.InputError, match="no terminal state is reached from '2'"):
        sojourn.solve(model, terminal=1)


def test_a_loop_whose_amounts_cancel_is_free():
    def outcomes(state, action):
        if action == "wait":
            return Outcome(state, cost=-0.1, cost_rate=-0.2, end_cost=0.3)
        return Outcome("end", cost=-1)

    model = SMDP.from_function(outcomes, actions=lambda s: ["wait", "go"] * (s == 0), start=[0])
    assert sojourn.solve(model).score == -1


def test_a_factor_of_one_gives_totals_only_if_the_model_comes_to_rest():
    walk = [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]]
    resting = SMDP.from_arrays(walk, state_index=[0, 1, 1, 2], reward=[-1, -1, -1, 0])
    assert sojourn.solve(resting, discount_factor=1).values.tolist() == [-2, -1, 0]
    assert sojourn.evaluate(resting, {1: 1}, discount_factor=1).score == -2
    assert sojourn.solve(resting).gain == 0
    earning = SMDP.from_arrays(walk, state_index=[0, 1, 1, 2], reward=[3, -1, -1, 0])
    assert sojourn.solve(earning, discount_factor=1).score == 1


def test_a_fair_bet_from_mdptoolbox_is_within_its_bound():
    chances, prizes = np.full((1, 3, 3), 1 / 3), np.tile([1e9 + 0.1, 0.7, -1e9], (1, 3, 1))
    found = sojourn.solve(SMDP.from_mdptoolbox(chances, prizes))
    assert abs(Fraction(found.gain) - sum(map(Fraction, prizes[0, 0])) / 3) <= found.error_bound


@pytest.mark.parametrize("rate", [0, 1e-6])
def test_a_gain_of_nearly_0_takes_few_iterations(monkeypatch, rate):
    improve, calls = iteration._improve, []
    monkeypatch.setattr(iteration, "_improve", lambda *args: calls.append(1) or improve(*args))
    model = runpy.run_path(CASES / "faults" / "lost_jobs_only.py")["model"]()
    found = sojourn.solve(model, discount_rate=rate)
    assert 0 <= found.score <= found.error_bound
    assert len(calls) < 60


@pytest.mark.parametrize(("count", "failure"), [(5, 1e-3), (10, 0.02), (12, 1e-3)])
def test_a_continuous_effort_against_a_very_long_wait(count, failure):
    def events(down, effort):
        yield Event(down + 1, failure * (1 + bool(down) * effort**2 / 9), reward_rate=1)
        yield Event(max(down - 1, 0), effort)

    def actions(down):
        return Interval(0, np.inf) if down < count else []

    # The mean time to one more down is (1 + effort × the last such time)/rate, at its largest.
    passages = [1 / failure]
    for _ in range(1, count):
        last = passages[-1]
        passages.append((1 + np.hypot(1, 3 * last)) / (2 * failure))
    found = sojourn.solve(SMDP.from_function(events, actions=actions, start=[0]))
    assert found.score == pytest.approx(sum(passages), rel=1e-10)


@pytest.mark.parametrize(("count", "fastest"), [(300, 1.25), (800, 2)])
def test_the_rate_of_a_very_rare_failure_keeps_its_digits(count, fastest):
    def events(down, repair):
        if down == count:
            return Event(0, 1.0, cost=1)
        return [Event(down + 1, 1.0), Event(max(down - 1, 0), repair)]

    found = sojourn.solve(SMDP.from_function(events, actions=[0.875, fastest], start=[0]))
    assert found.gain * float(time_to_loss(count, fastest) + 1) == pytest.approx(1, rel=1e-10)


def test_a_small_discount_does_not_loosen_the_bound_of_a_process_that_ends():
    model = SMDP.from_arrays([[0, 1]], state_index=[0], cost=1)
    assert sojourn.solve(model, terminal=1, discount_rate=1e-12).error_bound < 1e-8


def test_costs_that_cancel_over_a_million_turns():
    model = SMDP.from_arrays([[0, 1 - 2**-20, 2**-20], [1, 0, 0]], state_index=[0, 1], cost=[-1, 1])
    found = sojourn.solve(model, terminal=2)
    assert abs(found.score + 1) <= found.error_bound < 1e-6


def test_a_policy_that_risks_a_trap_is_priced_at_infinity(command):
    path = CASES / "faults" / "avoidable_trap.csv"
    risky = {"depot": {"road": 0.99, "ford": 0.01}}
    assert sojourn.evaluate(SMDP.read(path), risky, terminal="site").score == np.inf
    Path("ford.csv").write_text("state,action\ndepot,ford\n")
    arguments = "evaluate", path, "--terminal", "site", "--policy", "ford.csv"
    answer = command.json(*arguments, "--out", "saved")
    assert (answer["score"], answer["loss"], answer["optimal_score"]) == (None, None, 6)
    assert "an infinite total cost" in command(*arguments).out
    assert command("report", "saved").out
