"""Agents by the names that the command line and run folders use."""

import inspect

from sojourn.agents.actor.agent import Actor
from sojourn.agents.agent import Agent, Settings
from sojourn.agents.deep.actor_critic import ActorCritic
from sojourn.agents.deep.dqn import DQN
from sojourn.agents.deep.ppo import PPO
from sojourn.agents.intra_option import IntraOption
from sojourn.agents.option_critic import OC_SQO, OptionCritic
from sojourn.agents.tabular.planner import Planner
from sojourn.agents.tabular.q_learning import QLearning, Sarsa
from sojourn.core.errors import InputError, did_you_mean
from sojourn.options.inherited import Inherited
from sojourn.usercode.scripts import attribute_named, file_of, lasting_reference
from sojourn.usercode.sources import watching

AGENTS: dict[str, type[Agent]] = {
    kind.name: kind
    for kind in (Actor, ActorCritic, QLearning, Sarsa, Planner, DQN, PPO, OptionCritic, IntraOption)
} | {OC_SQO: OptionCritic}

AgentLike = Agent | type[Agent] | str
"""An agent, its class, a built-in name, or `file.py:name`."""


def as_agent(given: AgentLike, settings: Settings | None = None) -> Agent:
    """`settings` take the place of the agent's own."""
    settings = settings or {}
    if not isinstance(given, str):
        return _made(given, settings)
    if file_of(given)[0]:
        with watching(given) as sources:
            agent = _made(attribute_named(given), settings)
        agent._reference, agent._sources = lasting_reference(given), sources
        return agent
    kind = agent_class(given)
    if given == OC_SQO and (settings := {"options": "auto"} | settings)["options"] != "auto":
        raise InputError(
            "oc-sqo chooses its number of options. Cap it with max_options, or use option-critic."
        )
    return kind(**settings)


def given_options(agent: Agent, inherited: Inherited) -> Agent:
    """The agent that really runs with them, which for tables and functions is intra-option Q-learning."""
    grows_on = isinstance(agent, OptionCritic) and agent.grows and inherited.moves
    if inherited.options and not grows_on and isinstance(agent, QLearning | OptionCritic | DQN):
        if not agent.is_own:
            return IntraOption.in_place_of(agent, inherited)
        agent._check_takes_options()
    return agent.with_options(inherited)


def agent_class(name: str) -> type[Agent]:
    if file_of(name)[0]:
        found = attribute_named(name)
        return type(found) if isinstance(found, Agent) else _checked_class(found)
    if name not in AGENTS:
        raise InputError(
            f"There is no agent {name!r}.{did_you_mean(name, AGENTS)} "
            f"The agents are: {', '.join(AGENTS)}. Name your own as file.py:name."
        )
    return AGENTS[name]


def _made(given: object, settings: Settings) -> Agent:
    if isinstance(given, Agent):
        return given.changed(**settings)
    return _checked_class(given)(**settings)


def _checked_class(given: object) -> type[Agent]:
    if not (isinstance(given, type) and issubclass(given, Agent)):
        raise InputError(
            f"{given!r:.80} is not an agent. Give a name, one such as sojourn.Sarsa(), or your own "
            "subclass of sojourn.Agent."
        )
    if inspect.isabstract(given):
        raise InputError(f"{given.__name__} needs a method learner(self, problem, seed, budget).")
    return given
