"""Which learner serves an agent on a problem, and with what defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from sojourn.agents.actor import learner as actor
from sojourn.agents.actor.agent import Actor
from sojourn.agents.agent import Agent
from sojourn.agents.deep.settings import OWN_NETWORK, Deep
from sojourn.agents.learner import Learner
from sojourn.agents.oc_sqo.search import OptionSearch, search_defaults
from sojourn.agents.option_critic import OptionCritic
from sojourn.agents.tabular.flat import FlatLearner
from sojourn.agents.tabular.intra_option import IntraOptionLearner
from sojourn.agents.tabular.option_critic import OptionCriticLearner
from sojourn.agents.tabular.presets import reuse_defaults, tabular_budget, tabular_defaults
from sojourn.agents.tabular.settings import QLearning
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.extras import require
from sojourn.core.parallel import Workers
from sojourn.core.storage import Checkpoint
from sojourn.problems.loading import listed
from sojourn.problems.problem import Problem
from sojourn.training.inheritance import options_of
from sojourn.usercode.scripts import attribute_named

LearnerClass = Callable[..., Learner]


class Plan(NamedTuple):
    """An agent and a budget with nothing left open, and the learner for a seed."""

    agent: Agent
    budget: Budget
    build: Callable[[int], Learner]
    inherited: Checkpoint | None


def plan(
    problem: Problem,
    agent: Agent,
    budget: Budget,
    workers: Workers = None,
    inherited: Checkpoint | None = None,
) -> Plan:
    kind: LearnerClass
    if inherited:
        kind, agent, budget = _reusing(problem, agent, budget, inherited)
    elif isinstance(agent, Actor):
        kind, (agent, budget) = actor.ActorLearner, actor.plan(problem, agent, budget)
    elif _is_deep(problem, agent):
        kind, agent, budget = _deep(problem, agent, budget)
    else:
        kind, agent, budget = _tabular(problem, agent, budget)
    network = own_network(agent)  # now, since a worker may not have its file
    build = partial(
        _learner, kind, problem, agent if network is None else agent.changed(network=network)
    )
    if isinstance(agent, OptionCritic) and (agent.search or agent.initial_options == "subgoals"):
        search = partial(OptionSearch, problem, agent, build, budget=budget, workers=workers)
        return Plan(agent, budget, search, None)
    return Plan(agent, budget, partial(build, None, budget=budget), inherited)


def _learner(
    kind: LearnerClass,
    problem: Problem,
    agent: Agent,
    options: int | None,
    seed: int,
    budget: Budget,
    *,
    racing: bool = False,
    **more: Any,
) -> Learner:
    if racing and getattr(agent, "threads", None):  # candidates take a core each
        agent = agent.changed(threads=1)
    return kind(problem, agent.changed(options=options) if options else agent, seed, budget, **more)


def _reusing(
    problem: Problem, agent: Agent, budget: Budget, inherited: Checkpoint
) -> tuple[LearnerClass, Agent, Budget]:
    if not isinstance(agent, QLearning | OptionCritic):
        raise InputError(f"{agent.name} cannot take options. Use option-critic or q-learning.")
    count = inherited["network"]["options"] if "network" in inherited else len(inherited["options"])
    if getattr(agent, "options", count) not in (count, "auto", OptionCritic().options):
        raise InputError(f"The other run brings {count} options. Leave their number out.")
    if "network" in inherited and isinstance(agent, OptionCritic):
        stored = inherited["network"]
        alike = agent.changed(form="deep", options=stored["options"], hidden=stored["hidden"])
        kind, agent, budget = _deep(problem, alike, budget)
        return partial(kind, inherited=stored), agent, budget
    options = options_of(inherited)
    agent = _on_the_cpu(agent).with_defaults(
        "with options from another run", reuse_defaults(problem)
    )
    budget = tabular_budget(problem, searching=False) if budget == Budget() else budget
    return partial(IntraOptionLearner, options=options), agent, budget


def subject_for(agent: Agent, subject: Any) -> Any:
    """Only an agent with a network can do without a list of the states."""
    return subject if isinstance(agent, Deep) else listed(subject)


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
    return not problem.is_finite


def _on_the_cpu(agent: Agent) -> Agent:
    return (
        agent.changed(device=None) if getattr(agent, "device", None) in ("auto", "cpu") else agent
    )


def _tabular(problem: Problem, agent: Agent, budget: Budget) -> tuple[LearnerClass, Agent, Budget]:
    if getattr(agent, "deliberation_cost", None) == "auto":
        raise InputError("The tabular form needs a number as its deliberation_cost.")
    defaults = tabular_defaults(agent.family, problem) | search_defaults(agent, "tabular")
    agent = _on_the_cpu(agent).with_defaults("in its tabular form", defaults)
    budget = tabular_budget(problem, agent.name == "oc-sqo") if budget == Budget() else budget
    return OptionCriticLearner if isinstance(agent, OptionCritic) else FlatLearner, agent, budget


def _deep(problem: Problem, agent: Any, budget: Budget) -> tuple[LearnerClass, Agent, Budget]:
    require("deep", f"{agent.name} with a network")
    from sojourn.agents.deep import actor_critic_learner as actor_critic
    from sojourn.agents.deep import dqn_learner as dqn
    from sojourn.agents.deep import option_critic_learner as option_critic
    from sojourn.agents.deep import resolving

    agent, budget = resolving.resolved(problem, agent, budget, search_defaults(agent, "deep"))
    if agent.family == "dqn":
        return dqn.DQNLearner, agent, budget
    if getattr(agent, "expectations", False):
        return actor_critic.ActorCriticLearner, agent, budget
    return option_critic.OptionCriticLearner, agent, budget
