"""`list`."""

from typing import TYPE_CHECKING, Annotated, Literal, get_args, get_origin

from typer import Argument

from sojourn.cli import flags
from sojourn.cli.printing import print_json, print_table
from sojourn.examples.catalogue import MAPS, MODELS
from sojourn.results.summary import Table

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo


def list_all(
    agent: Annotated[
        str | None, Argument(help="Show this agent's settings.", show_default=False)
    ] = None,
    json: flags.Json = False,
) -> None:
    """Show the built-in problems and the agents, or one agent's settings."""
    from sojourn.agents.catalogue import AGENTS, agent_class
    from sojourn.agents.option_critic import OC_SQO

    if agent:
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
    problems = MODELS | {name: f"A map of {name.replace('-', ' ')}" for name in MAPS}
    agents = {
        name: (kind.__doc__ or "").splitlines()[0].rstrip(".") for name, kind in AGENTS.items()
    }
    agents[OC_SQO] = "Option-Critic that chooses its own number of options"
    if json:
        print_json({"problems": problems, "agents": agents})
        return
    print_table(Table("", ["problem", ""], list(problems.items())))
    print_table(Table("", ["agent", ""], list(agents.items())))


def _default(field: "FieldInfo") -> object:
    return "required" if field.is_required() else field.get_default(call_default_factory=True)


def _meaning(field: "FieldInfo") -> str:
    kinds = (field.annotation, *get_args(field.annotation))
    choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
    return (field.description or "") + (f" ({', '.join(choices)})" if choices else "")
