"""Horizons, forecasts and rules: `python benchmarks/questions.py [horizon] [forecast] [rule] [simpy]`.

A horizon is timed from the same arrays as QuantEcon's `backward_induction`, validation included. A forecast
of a solved policy is timed beside NumPy's drawing of as many random numbers. A horizon uses all cores.
"""

import sys
from functools import partial

import numpy as np

import models
import sojourn
from rounds import ROUNDS, in_turn, seconds, span

STATES, PLACES = 100_000, 315
DISCOUNT = 0.999


def our_horizon(matrix, state, cost, steps):
    model = sojourn.SMDP.from_arrays(matrix, state_index=state, cost=cost)
    return sojourn.solve(model, horizon=steps, discount_factor=DISCOUNT).values.to_numpy()


def their_horizon(matrix, state, cost, steps):
    from quantecon.markov import DiscreteDP, backward_induction

    actions = np.arange(len(state)) - np.searchsorted(state, state)
    return -backward_induction(DiscreteDP(-cost, matrix, DISCOUNT, state, actions), steps)[0][0]


def horizon():
    for title, arrays, steps in (
        ("tandem", models.tandem(STATES), 100),
        ("tandem", models.tandem(STATES), 1000),
        ("random", models.random(STATES), 100),
        ("small tandem", models.tandem(100), 10_000),
    ):
        rivals = [partial(each, *arrays, steps) for each in (our_horizon, their_horizon)]
        assert np.allclose(*(each() for each in rivals), rtol=1e-10)
        ours, theirs = in_turn(*rivals)
        print(
            f"{title}, {steps:,} steps: {span(ours)} s against {span(theirs)}: {span(theirs / ours)}"
        )


def draw_as_many(count):
    rng = np.random.default_rng(0)
    for _ in range(count // 100_000):
        rng.random(100_000), rng.standard_exponential(100_000)


def forecast():
    tandem = sojourn.load("tandem", arguments={"places": PLACES})
    for title, model, time, runs in (
        ("tandem", tandem, 1000, 20_000),
        ("age-replacement", sojourn.load("age-replacement"), 3650, 200_000),
    ):
        ahead = partial(sojourn.forecast, model, time, sojourn.solve(model), runs=runs)
        count = ahead().record.transitions
        ours, drawing = in_turn(ahead, partial(draw_as_many, count), rounds=ROUNDS)
        rates, ratios = span(count / ours / 1e6, 1), span(ours / drawing, 1)
        print(f"{title}: {rates} million transitions a second; {ratios} times as long as the draws")


def rule():
    for places in (40, PLACES):
        solve = partial(sojourn.solve, sojourn.load("tandem", arguments={"places": places}))
        best = solve(rule=True)
        ratio = seconds(partial(solve, rule=True)) / seconds(solve)
        loss = best.rule_score / best.score - 1
        print(
            f"{places} places: {len(best.rule)} sentences lose {loss:.2%}, in {ratio:.0f} plain solves"
        )


def call_centre(agents, load, refusal, lines):
    import simpy

    def setup(env):
        staff = simpy.Resource(env, agents)
        env.cost_rate = lambda: len(staff.queue)

        def call():
            present = staff.count + len(staff.queue)
            if (yield env.decide(present, ["refuse"] if present == lines else None)) == "refuse":
                env.pay(refusal)
                return
            with staff.request() as turn:
                yield turn
                yield env.timeout(env.rng.exponential())

        while True:
            yield env.timeout(env.rng.exponential(1 / (load * agents)))
            env.process(call())

    return sojourn.SimPyModel(setup, states=range(lines + 1), actions=["admit", "refuse"])


def threshold_cost(agents, load, refusal, threshold):
    present = np.arange(threshold + 1)
    chances = np.cumprod([1, *(load * agents / np.minimum(present[1:], agents))])
    waiting = chances @ np.maximum(present - agents, 0)
    return (waiting + refusal * load * agents * chances[-1]) / chances.sum()


def simpy(seeds=3, lines=40):
    """The planner with its defaults, priced by the queue's closed form."""
    for queue in ((3, 0.9, 6.0), (10, 1.05, 2.0)):
        costs = [threshold_cost(*queue, threshold) for threshold in range(lines + 1)]
        problem, gaps = sojourn.pose(call_centre(*queue, lines)), []
        for seed in range(seeds):
            agent = sojourn.Planner()
            budget = agent.default_budget(problem)
            learner = agent.resolved(problem, budget).learner(problem, seed, budget)
            learner.advance(budget.steps)
            threshold = [*learner.policy().values()].index("refuse")
            gaps.append(f"{costs[threshold] / min(costs) - 1:.2%}")
        print(f"{queue[0]} agents, {budget.steps:,} steps: above the best by {', '.join(gaps)}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (horizon, forecast, rule, simpy)}
    for each in sys.argv[1:] or jobs:
        jobs[each]()
