"""Decisions that take time: semi-Markov decision processes and options."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sojourn.core.errors import InputError as InputError

# Names load on first use, so that the command line starts at once.
_EXPORTS = {
    "agents.actor.agent": ["Actor"],
    "agents.deep.dqn": ["DQN"],
    "agents.deep.ppo": ["PPO"],
    "agents.deep.actor_critic": ["ActorCritic"],
    "agents.tabular.q_learning": ["QLearning", "Sarsa"],
    "agents.option_critic": ["OptionCritic"],
    "model.grid": ["Grid"],
    "model.option": ["Option"],
    "simulation.estimate": ["Estimate"],
    "records.lives.replacement": ["replacement"],
    "records.lives.result": ["Replacement"],
    "records.logs.fit": ["fit"],
    "records.logs.result": ["Fit"],
    "options.compiled": ["option_model"],
    "options.subgoals": ["Subgoals"],
    "api.pose": ["pose", "uniformize"],
    "policies.policy": ["Policy"],
    "problems.problem": ["Problem"],
    "training.driver": ["resume", "train"],
    "api.compare": ["compare"],
    "api.subgoals": ["subgoals"],
    "api.evaluate": ["evaluate"],
    "report.folders": ["write_report"],
    "api.load": ["load"],
    "training.run": ["Run"],
    "core.errors": ["InputError", "SojournError", "SolveError", "TrainingError"],
    "exact.solver": ["solve"],
    "exact.solution": ["Solution"],
    "model.actions": ["Box", "Interval"],
    "model.durations": ["erlang", "exponential", "gamma", "lognormal", "uniform", "weibull"],
    "model.dynamics": ["Dynamics", "Event", "Outcome"],
    "model.smdp": ["SMDP"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'sojourn' has no attribute {name!r}")
    return getattr(import_module(f"sojourn.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
