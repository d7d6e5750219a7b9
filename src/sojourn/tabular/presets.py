"""Default settings of the tabular agents. `benchmarks/tune_tabular.py` chose those for maps."""

from typing import Any

from sojourn.envs.problem import Problem
from sojourn.learning import Budget

_OPTIONS = {"option_epsilon": 0.05, "baseline": True, "policy_rate": 0.25, "termination_rate": 0.25}

_MAPS: dict[str, dict[str, Any]] = {
    "q-learning": {"learning_rate": 0.5, "half_life": 100.0, "epsilon": 0.1},
    "sarsa": {"learning_rate": 0.5, "half_life": 100.0, "epsilon": 0.1},
    "option-critic": {"learning_rate": 0.5, "half_life": 100.0, "epsilon": 0.1}
    | _OPTIONS
    | {"temperature": 0.1, "deliberation_cost": 0.001},
}
_OTHER_OPTIONS = _OPTIONS | {"temperature": 1.0, "deliberation_cost": 0.0}


def tabular_defaults(family: str, problem: Problem) -> dict[str, Any]:
    if problem.grid:
        return _MAPS[family]
    # On a model, or a process without end, only the final policy counts, so explore freely.
    epsilon = 0.1 if problem.episodic and problem.model is None else 0.3
    values = {"learning_rate": 0.5, "half_life": 100.0, "epsilon": epsilon}
    return values | (_OTHER_OPTIONS if family == "option-critic" else {})


def tabular_budget(problem: Problem, searching: bool) -> Budget:
    if problem.grid:
        return Budget(episodes=1000)
    return Budget(steps=(2_000_000 if problem.model else 500_000) * (4 if searching else 1))
