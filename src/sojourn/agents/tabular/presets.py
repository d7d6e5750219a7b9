"""Default settings of the tabular agents. `benchmarks/tune_tabular.py` chose those for maps."""

from typing import Any

from sojourn.core.budget import Budget
from sojourn.problems.problem import Problem

_ON_MAPS: dict[str, dict[str, Any]] = {
    "q-learning": {"learning_rate": 0.1, "half_life": 10.0, "epsilon": 0.1},
    "sarsa": {"learning_rate": 0.5, "half_life": 3.0, "epsilon": 0.1},
    "option-critic": {"learning_rate": 0.5, "half_life": 3.0, "epsilon": 0.03},
}
_OPTIONS = {
    "option_epsilon": 0.05,
    "baseline": True,
    "scale_free": True,
    "temperature": 1.0,
    "policy_rate": 0.5,
    "termination_rate": 0.25,
    "deliberation_cost": 0.0,
}


def tabular_defaults(family: str, problem: Problem) -> dict[str, Any]:
    options = _OPTIONS if family == "option-critic" else {}
    if problem.grid:
        return _ON_MAPS[family] | options
    values = {"learning_rate": 0.5, "half_life": 100.0, "epsilon": 0.1}
    if problem.episodic and problem.model is None:
        return values | options
    # Here only the final policy counts, and close rivals must be told apart through the noise.
    return values | {"epsilon": 0.3} | (options and options | {"policy_rate": 0.05})


def reuse_defaults(problem: Problem) -> dict[str, Any]:
    on_maps = {"learning_rate": 0.3, "half_life": 10.0, "epsilon": 0.1}
    return on_maps if problem.grid else tabular_defaults("q-learning", problem)


def tabular_budget(problem: Problem, searching: bool) -> Budget:
    if problem.grid:
        return Budget(episodes=1000)
    return Budget(steps=(2_000_000 if problem.model else 500_000) * (4 if searching else 1))
