"""A run's agent, made again from its folder."""

from sojourn.agents.agent import Agent
from sojourn.agents.catalogue import AgentLike, as_agent, given_options
from sojourn.core.errors import InputError
from sojourn.core.storage import read_checkpoint
from sojourn.options.inherited import Inherited
from sojourn.options.tables import Options, as_options
from sojourn.training.folder import INHERITED, RunFolder


def agent_of(run: RunFolder, given: AgentLike | None, options: Options | None = None) -> Agent:
    """With the run's settings."""
    manifest = run.manifest
    if given is None and manifest.own_agent and not manifest.agent_reference:
        raise InputError(
            f"{run.path} was trained by your own agent, whose code it does not store. Pass it again: "
            "sojourn.resume(run, agent=...), or --agent file.py:name."
        )
    recorded = as_agent(given or manifest.agent_reference or manifest.agent, manifest.settings)
    agent = recorded = recorded.resumed()
    if options is not None:
        agent = given_options(agent, Inherited([each.by_label() for each in as_options(options)]))
    elif (run.path / INHERITED).exists():
        agent = given_options(agent, Inherited.restore(read_checkpoint(run.path / INHERITED)))
    # Earlier releases recorded the agent that was asked for, and not the one that ran.
    if manifest.agent not in (agent.label, recorded.label) or agent.is_own != manifest.own_agent:
        whose = "your own" if manifest.own_agent else "the built-in"
        raise InputError(
            f"{run.path} was trained by {whose} {manifest.agent}, not by {given!r:.80}."
        )
    if isinstance(given, Agent):
        _refuse_other_settings(given, run)
    return agent


def _refuse_other_settings(given: Agent, run: RunFolder) -> None:
    fields, recorded = type(given).model_fields, run.manifest.settings
    for name, value in given.settings().items():
        chosen = dict(given)[name] != fields[name].get_default(call_default_factory=True)
        if chosen and name != "network" and value != recorded.get(name):
            raise InputError(
                f"{run.path} was trained with {name}={recorded.get(name)!r}, and keeps its settings. "
                f"For {value!r}, start a new run."
            )
