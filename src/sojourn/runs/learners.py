"""Which learner serves an agent on a problem, and with what defaults."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sojourn.agents.actor import Actor
from sojourn.agents.base import Agent
from sojourn.agents.flat import QLearning, Sarsa
from sojourn.agents.option_critic import OptionCritic
from sojourn.envs.problem import Problem
from sojourn.learning import Budget, Learner
from sojourn.options.selection import OptionSearch
from sojourn.potentials import learner as actor
from sojourn.tabular.flat import FlatLearner
from sojourn.tabular.option_critic import OptionCriticLearner
from sojourn.tabular.presets import tabular_budget, tabular_defaults

_SEARCH = {"max_options": 8, "exploration_episodes": 20, "candidate_seeds": 1}


class Plan(NamedTuple):
    """An agent and a budget with nothing left open, and the learner for a seed."""

    agent: Agent
    budget: Budget
    build: Callable[[int], Learner]


def plan(problem: Problem, agent: Agent, budget: Budget, jobs: int | None = None) -> Plan:
    if isinstance(agent, Actor):
        agent, budget = actor.plan(problem, agent, budget)
        return Plan(agent, budget, partial(actor.ActorLearner, problem, agent, budget=budget))
    searching = agent.name == "oc-sqo"
    defaults = tabular_defaults(agent.family, problem) | (_SEARCH if searching else {})
    agent = agent.with_defaults("in its tabular form", defaults)
    if budget == Budget():
        budget = tabular_budget(problem, searching)
    if isinstance(agent, QLearning | Sarsa):
        return Plan(agent, budget, partial(FlatLearner, problem, agent, budget=budget))
    assert isinstance(agent, OptionCritic)
    if not searching:
        return Plan(agent, budget, partial(OptionCriticLearner, problem, agent, budget=budget))
    build = partial(_candidate, problem, agent)
    return Plan(
        agent, budget, partial(OptionSearch, problem, agent, build, budget=budget, jobs=jobs)
    )


def _candidate(
    problem: Problem, agent: OptionCritic, count: int, seed: int, budget: Budget
) -> Learner:
    return OptionCriticLearner(problem, agent.changed(options=count), seed, budget)
