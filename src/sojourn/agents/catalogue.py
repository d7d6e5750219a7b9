"""Agents by the names that the command line and run folders use."""

from typing import Any

from sojourn.agents.actor.agent import Actor
from sojourn.agents.agent import Agent
from sojourn.agents.deep.settings import DQN, PPO, ActorCritic
from sojourn.agents.option_critic import OptionCritic
from sojourn.agents.tabular.settings import QLearning, Sarsa
from sojourn.core.errors import InputError, did_you_mean

AGENTS: dict[str, type[Agent]] = {
    **{
        agent.family: agent
        for agent in (Actor, ActorCritic, QLearning, Sarsa, DQN, PPO, OptionCritic)
    },
    "oc-sqo": OptionCritic,
}


def agent_named(name: str, settings: dict[str, Any]) -> Agent:
    if name not in AGENTS:
        raise InputError(
            f"There is no agent {name!r}.{did_you_mean(name, AGENTS)} "
            f"The agents are: {', '.join(AGENTS)}."
        )
    if name == "oc-sqo" and (settings := {"options": "auto"} | settings)["options"] != "auto":
        raise InputError(
            "oc-sqo chooses its number of options. Cap it with max_options, or use option-critic."
        )
    return AGENTS[name](**settings)
