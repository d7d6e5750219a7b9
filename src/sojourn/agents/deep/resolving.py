"""A deep agent's settings and budget, with what was left open filled in from the presets."""

from typing import Any

from sojourn.agents.deep import presets
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.parallel import cores
from sojourn.problems.problem import Problem
from sojourn.spaces.description import describe
from sojourn.spaces.encoding import Encoder

_ONE_STEP = {"rollout": 1, "epochs": 1, "trace_decay": 0.0}


def resolved(
    problem: Problem, agent: Any, budget: Budget, more: dict[str, Any]
) -> tuple[Any, Budget]:
    kind = Encoder(describe(problem.spaces[0])).kind
    searching, expected = agent.name == "oc-sqo", _uses_expectations(problem, agent)
    if problem.criterion.name == "average" and agent.family == "dqn":
        raise InputError("dqn needs a discount, such as --discount-rate 0.01. Or use actor-critic.")
    if budget == Budget():
        steps = presets.deep_steps(agent.family, kind, expected=expected)
        budget = Budget(3 * steps if searching else steps)
    if (agent.envs or 1) > budget.steps:
        raise InputError(f"{budget.steps} steps are too few for {agent.envs} envs.")

    defaults = presets.deep_defaults(agent.family, kind, problem, expected=expected) | more
    # Small networks gain nothing from a second core.
    defaults["threads"] = min(cores(), 16) if kind == "image" else 1
    room = budget.steps // 100 if searching else budget.steps
    if expected:  # a short run still needs some dozens of rounds of improvement
        room = min(room, max(budget.steps // (50 * defaults["rollout"]), 4))
    else:
        defaults["clip_rewards"] = problem.clips_rewards
    defaults["envs"] = max(min(defaults["envs"], room), 1)
    if "warmup" in defaults:
        defaults["warmup"] = min(defaults["warmup"], budget.steps // 5)
    if getattr(agent, "update", None) == "one-step":
        defaults |= _one_step(agent, agent.envs or defaults["envs"])
    form = "with expectations" if expected else "in its deep form"
    return agent.with_defaults(form, defaults), budget


def _uses_expectations(problem: Problem, agent: Any) -> bool:
    if agent.family != "actor-critic":
        return False
    modelled = problem.kind == "model"
    if agent.expectations and not modelled:
        raise InputError("expectations=true needs a model, not a map or an environment.")
    return modelled and agent.expectations is not False


def _one_step(agent: Any, envs: int) -> dict[str, Any]:
    fixed = _ONE_STEP | {"batch_size": envs}
    for key, value in fixed.items():
        if getattr(agent, key) not in (None, value):
            raise InputError(f"update=one-step fixes the setting {key}. Leave that out.")
    return fixed
