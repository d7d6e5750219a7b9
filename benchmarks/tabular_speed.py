"""Compiled Option-Critic beside a plain NumPy version of the same rules, on four rooms, one core."""

from functools import partial

import numpy as np

import sojourn
from rounds import in_turn, span
from sojourn.api.pose import pose
from sojourn.core.budget import Budget
from sojourn.training.plan import plan


def numpy_option_critic(problem, agent, steps):
    """Each step samples a prepared table, so the environment costs as little as it can."""
    rng, model, discount = np.random.default_rng(0), problem.model, problem.criterion.factor
    rows, shape = model.rows, (len(model.states), agent.options, 4)
    outcomes = [slice(*rows.first[row : row + 2]) for row in range(len(rows))]
    cumulative = [rows.probability[each].cumsum()[:-1] for each in outcomes]
    targets = [rows.target[each] for each in outcomes]
    q_u, theta, visits = np.zeros((3, *shape))
    q_omega, vartheta = np.zeros((2, *shape[:2]))

    def policy(state, option):
        weights = np.exp((theta[state, option] - theta[state, option].max()) / agent.temperature)
        return weights / weights.sum()

    def choose_option(state):
        if rng.random() < agent.option_epsilon:
            return rng.integers(agent.options)
        best = np.flatnonzero(q_omega[state] == q_omega[state].max())
        return best[int(rng.random() * len(best))]

    state = model.start[0]
    option = choose_option(state)
    for _ in range(steps):
        pi = policy(state, option)
        action = pi.cumsum()[:-1].searchsorted(rng.random())
        if rng.random() < agent.epsilon:
            action = rng.integers(4)
        row = model.first_row[state] + action
        arrived = targets[row][cumulative[row].searchsorted(rng.random())]
        ended = model.terminal[arrived]

        beta = 1 / (1 + np.exp(-vartheta[arrived, option]))
        advantage = q_omega[arrived, option] - q_omega[arrived].max() + agent.deliberation_cost
        target = 1.0 if ended else discount * (q_omega[arrived, option] - beta * advantage)
        vartheta[arrived, option] -= agent.termination_rate * beta * (1 - beta) * advantage
        q, rate = (
            q_u[state, option],
            agent.half_life / (agent.half_life + visits[state, option, action]),
        )
        q[action] += agent.learning_rate * rate * (target - q[action])
        visits[state, option, action] += 1
        step = agent.policy_rate * (q[action] - pi @ q) / agent.temperature
        theta[state, option] -= step * pi
        theta[state, option, action] += step
        q_omega[state, option] = policy(state, option) @ q

        state = model.start[0] if ended else arrived
        if ended or rng.random() < beta:
            option = choose_option(state)


def main():
    problem = pose(sojourn.load("four-rooms"), seed=0)
    planned = plan(problem, sojourn.OptionCritic(), Budget(steps=20_000_000))
    planned.build(0).advance(10)

    def compiled():
        learner = planned.build(0)
        while learner.progress < 1:
            learner.advance(planned.budget.steps)

    plain_steps = 50_000
    times = in_turn(compiled, partial(numpy_option_critic, problem, planned.agent, plain_steps))
    ours, plain = planned.budget.steps / times[0], plain_steps / times[1]
    print(
        f"compiled {span(ours, 0)} steps/s, NumPy {span(plain, 0)}: {span(ours / plain, 0)} times"
    )


if __name__ == "__main__":
    main()
