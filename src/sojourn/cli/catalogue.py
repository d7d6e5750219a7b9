"""`list`."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args, get_origin

from typer import Argument

from sojourn.cli import flags
from sojourn.cli.printing import print_json, print_table
from sojourn.examples.catalogue import FORMS, MAPS, MODELS
from sojourn.results.summary import Table

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

# Written out here, since loading the agents takes over a second.
AGENT_SUMMARIES = {
    "actor": "TD(λ) potentials and an actor network, on a model",
    "actor-critic": "Networks for potentials and policy, on a simulator or a model too large to list",
    "q-learning": "Tabular Q-learning",
    "sarsa": "Tabular SARSA",
    "planner": "Counts what it sees, solves that model, and explores what it is unsure of",
    "dqn": "Deep Q-learning, with double Q and multi-step returns",
    "ppo": "Proximal policy optimisation",
    "option-critic": "Option-Critic with a given number of options",
    "oc-sqo": "Option-Critic that chooses its own number of options",
    "intra-option": "Q-learning over options that are given with --options-from",
}


def list_all(
    agent: Annotated[
        str | None, Argument(help="Show this agent's settings.", show_default=False)
    ] = None,
    json: flags.Json = False,
) -> None:
    """Show the built-in problems and the agents, or one agent's settings."""
    if agent:
        from sojourn.agents.catalogue import agent_class
        from sojourn.agents.option_critic import OC_SQO

        settings = {
            name: {"default": _default(field), "meaning": _meaning(field)}
            for name, field in agent_class(agent).model_fields.items()
        }
        if agent == OC_SQO:
            settings["options"]["default"] = "auto"
        if json:
            print_json({"agent": agent, "settings": settings})
            return
        rows = [
            [
                name,
                "by problem" if each["default"] is None else str(each["default"]),
                str(each["meaning"]),
            ]
            for name, each in settings.items()
        ]
        print_table(Table("", ["setting", "default", "meaning"], rows))
        return
    problems = dict(MODELS)
    for name in MAPS:
        problems[name] = f"A map of {name.replace('-', ' ')}"
        problems |= {f"{name}-{form}": f"The same, {what}" for form, what in FORMS.items()}
    if json:
        print_json({"problems": problems, "agents": AGENT_SUMMARIES})
        return
    print_table(Table("", ["problem", ""], list(problems.items())))
    print_table(Table("", ["agent", ""], list(AGENT_SUMMARIES.items())))


def _default(field: "FieldInfo") -> object:
    return "required" if field.is_required() else field.get_default(call_default_factory=True)


def _meaning(field: "FieldInfo") -> str:
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    return (field.description or "") + (f" ({', '.join(choices)})" if choices else "")
