"""Which learner serves an agent on a problem, and with what defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sojourn.agents.actor import Actor
from sojourn.agents.base import Agent
from sojourn.agents.deep import OWN_NETWORK, Deep
from sojourn.agents.option_critic import OptionCritic
from sojourn.envs.atari import Atari
from sojourn.envs.encoding import Encoder
from sojourn.envs.problem import Problem
from sojourn.envs.spaces import describe, is_finite
from sojourn.errors import InputError
from sojourn.extras import require
from sojourn.learning import Budget, Learner
from sojourn.options.selection import OptionSearch
from sojourn.parallel import cores
from sojourn.potentials import learner as actor
from sojourn.runs.loading import attribute_named
from sojourn.tabular.flat import FlatLearner
from sojourn.tabular.option_critic import OptionCriticLearner
from sojourn.tabular.presets import tabular_budget, tabular_defaults

_SEARCH = {"max_options": 8, "exploration_episodes": 20, "candidate_seeds": 1}
_ONE_STEP = {"rollout": 1, "epochs": 1, "trace_decay": 0.0}

LearnerClass = Callable[[Problem, Any, int, Budget], Learner]


class Plan(NamedTuple):
    """An agent and a budget with nothing left open, and the learner for a seed."""

    agent: Agent
    budget: Budget
    build: Callable[[int], Learner]


def plan(problem: Problem, agent: Agent, budget: Budget, jobs: int | None = None) -> Plan:
    kind: LearnerClass
    if isinstance(agent, Actor):
        kind, (agent, budget) = actor.ActorLearner, actor.plan(problem, agent, budget)
    else:
        kind, agent, budget = (_deep if _is_deep(problem, agent) else _tabular)(
            problem, agent, budget
        )
    build = partial(_learner, kind, problem, agent)
    if not (isinstance(agent, OptionCritic) and agent.options == "auto"):
        return Plan(agent, budget, partial(build, None, budget=budget))
    return Plan(
        agent, budget, partial(OptionSearch, problem, agent, build, budget=budget, jobs=jobs)
    )


def _learner(
    kind: LearnerClass,
    problem: Problem,
    agent: Agent,
    options: int | None,
    seed: int,
    budget: Budget,
) -> Learner:
    agent = agent.changed(options=options) if options else agent
    return kind(
        problem,
        agent.changed(network=network) if (network := own_network(agent)) is not None else agent,
        seed,
        budget,
    )


def own_network(agent: Agent) -> Any:
    network = getattr(agent, "network", None)
    if network == OWN_NETWORK:
        raise InputError(
            "This run uses your own network, whose code it does not store. Pass it again: "
            "sojourn.resume(run, network=...)."
        )
    return attribute_named(network) if isinstance(network, str) else network


def _is_deep(problem: Problem, agent: Agent) -> bool:
    if not isinstance(agent, OptionCritic):
        return isinstance(agent, Deep)
    if agent.form:
        return agent.form == "deep"
    return problem.model is None and not all(is_finite(describe(space)) for space in problem.spaces)


def _search_defaults(agent: Agent) -> dict[str, Any]:
    return _SEARCH if agent.name == "oc-sqo" else {}


def _tabular(problem: Problem, agent: Agent, budget: Budget) -> tuple[LearnerClass, Agent, Budget]:
    if getattr(agent, "device", None) in ("auto", "cpu"):
        agent = agent.changed(device=None)
    defaults = (
        tabular_defaults(agent.family, problem) | _search_defaults(agent) | {"form": "tabular"}
    )
    agent = agent.with_defaults("in its tabular form", defaults)
    budget = tabular_budget(problem, agent.name == "oc-sqo") if budget == Budget() else budget
    return OptionCriticLearner if isinstance(agent, OptionCritic) else FlatLearner, agent, budget


def _deep(problem: Problem, agent: Agent, budget: Budget) -> tuple[LearnerClass, Agent, Budget]:
    require("deep", f"{agent.name} with a network")
    from sojourn.deep import dqn, option_critic, presets

    kind, searching = presets.kind_of(Encoder(describe(problem.spaces[0]))), agent.name == "oc-sqo"
    if problem.criterion.name == "average":
        raise InputError(
            f"{agent.name} with a network needs a discount, such as --discount-rate 0.01."
        )
    if budget == Budget():
        budget = Budget(presets.STEPS[kind] * (3 if searching else 1))
    defaults = (
        presets.deep_defaults(agent.family, kind) | _search_defaults(agent) | {"form": "deep"}
    )
    defaults["clip_rewards"] = isinstance(problem.make_env, Atari)
    # Candidates take a core each, and small networks gain nothing from a second.
    defaults["threads"] = min(cores(), 16) if kind == "image" and not searching else 1
    defaults["envs"] = max(min(defaults["envs"], budget.steps // (100 if searching else 1)), 1)
    if getattr(agent, "update", None) == "one-step":
        one_step = _ONE_STEP | {"batch_size": getattr(agent, "envs", None) or defaults["envs"]}
        if clash := [
            key for key, value in one_step.items() if getattr(agent, key) not in (None, value)
        ]:
            raise InputError(f"update=one-step fixes the setting {clash[0]}. Leave that out.")
        defaults |= one_step
    agent = agent.with_defaults("in its deep form", defaults)
    return (
        dqn.DQNLearner if agent.family == "dqn" else option_critic.OptionCriticLearner,
        agent,
        budget,
    )
