"""What every agent is: settings, their defaults, and the learner that they make."""

import inspect
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError
from pydantic_core import PydanticSerializationError

from sojourn.agents.learner import Learner
from sojourn.core.budget import Budget
from sojourn.core.criterion import CriterionName
from sojourn.core.errors import InputError, did_you_mean
from sojourn.core.storage import Checkpoint
from sojourn.options.inherited import Inherited
from sojourn.policies.policy import Policy
from sojourn.policies.stored import OwnCode
from sojourn.problems.problem import Problem
from sojourn.usercode.sources import Sources

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1, le=10**12)]

Settings = dict[str, Any]
"""An agent's settings by name. Its class checks their types."""
Filled = TypeVar("Filled")

_DEFAULT_STEPS = 100_000


class Agent(BaseModel):
    """An algorithm and its settings. In a subclass, each annotated attribute is a setting.

    Your own agent needs only `learner`. It never changes, so the learner holds all that is learnt.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
    )

    name: ClassVar[str]
    """What results call it. By default that is the class's name, as `double-q` for DoubleQ."""
    criteria: ClassVar[tuple[CriterionName, ...]] = ("discounted", "total")
    """Those that it can learn under. For the `average`, a learner must subtract the gain."""
    lists_states: ClassVar[bool] = False
    """Whether a Dynamics is to have its states listed first, as a table needs."""
    counts_iterations: ClassVar[bool] = False
    """Whether its metrics have a row for each iteration, in place of each episode."""

    _reference: str | None = PrivateAttr(None)
    _sources: Sources = PrivateAttr(default_factory=Sources)
    _inherited: Inherited | None = PrivateAttr(None)
    _resumed: bool = PrivateAttr(False)

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(self._explain(error)) from None

    @classmethod
    def __pydantic_init_subclass__(cls, **more: Any) -> None:
        if "name" not in vars(cls):
            cls.name = re.sub(
                r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "-", cls.__name__
            ).lower()

    # What a subclass may define.

    @abstractmethod
    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        """A new learner, whose randomness all comes from `seed`. It is called on the `resolved` agent."""

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        """A copy with the settings that depend on the problem filled in, by way of `changed`.

        The run records these. Raise InputError if the agent does not suit the problem.
        """
        return self

    def default_budget(self, problem: Problem) -> Budget:
        """For a run that is given neither steps nor episodes."""
        return Budget(_DEFAULT_STEPS)

    def extended(self, budget: Budget) -> Self:
        """A copy for a run that goes on to this larger budget, if a setting would stop it sooner."""
        return self

    def restore_policy(self, saved: Checkpoint) -> Policy:
        """The opposite of `export`, if the learner's policy is of a class of your own."""
        raise InputError(
            f"{type(self).__name__} needs a method restore_policy(self, saved), which makes its "
            "policy again from what that policy's export() returned. Otherwise no run could be opened."
        )

    def with_options(self, inherited: Inherited) -> Self:
        """A copy that starts from another run's options."""
        raise InputError(f"{self.label} cannot take options. Use oc-sqo.")

    # Settings.

    def settings(self) -> Settings:
        """As JSON values, less those that are left open."""
        try:
            values = self.model_dump(mode="json")
        except PydanticSerializationError as error:
            raise InputError(
                f"A run stores the settings of {self.label}, so they must be numbers, text, or lists "
                f"or dicts of those. Make a function a method instead. {error}"
            ) from None
        fields = type(self).model_fields
        return {k: v for k, v in values.items() if v is not None or fields[k].default is not None}

    def changed(self, **settings: Any) -> Self:
        """A copy with these settings in place of its own."""
        copy = type(self)(**dict(self) | settings)
        copy._reference, copy._sources = self._reference, self._sources
        copy._inherited, copy._resumed = self._inherited, self._resumed
        return copy

    def resumed(self) -> Self:
        """A copy for a stored run, to which settings that were added since do not apply."""
        copy = self.changed()
        copy._resumed = True
        return copy

    def with_defaults(self, form: str, defaults: Mapping[str, object]) -> Self:
        """A copy whose open settings take these values. A setting that this `form` lacks is refused."""
        values = dict(self)
        for key, field in self._built_in().model_fields.items():
            if values[key] is not None and key not in defaults and field.default is None:
                raise InputError(f"The setting {key!r} has no effect on {self.label} {form}.")
        return self.changed(
            **{key: value for key, value in defaults.items() if values[key] is None}
        )

    def fill(self, kind: Callable[..., Filled], **more: object) -> Filled:
        """A learner's own record of settings, in which none is open, from those of the same names."""
        values = dict(self) | more
        return kind(**{name: values[name] for name in inspect.signature(kind).parameters})

    # What training and comparing ask of it.

    @property
    def label(self) -> str:
        """A subclass that only changes defaults is still the built-in algorithm, and is called so."""
        return self.name if self.is_own else self._built_in().name

    @property
    def is_own(self) -> bool:
        """Whether it runs code of the user's."""
        return bool(self._own_methods())

    @property
    def reference(self) -> str | None:
        """`file.py:name`, if it was given so."""
        return self._reference

    @property
    def inherited(self) -> Inherited | None:
        return self._inherited

    @property
    def sources(self) -> Sources:
        """The files behind its `reference`."""
        return self._sources

    @property
    def network_reference(self) -> str | None:
        """`file.py:name`, if it has a network that was given so."""
        return None

    @property
    def uses_torch(self) -> bool:
        return False

    def own_files(self) -> list[Path]:
        """Where the user's classes behind it are defined."""
        modules = (inspect.getmodule(kind) for kind in self._own_classes())
        return [Path(file) for each in modules if each and (file := vars(each).get("__file__"))]

    def own_code(self) -> OwnCode:
        return OwnCode(restore=self.restore_policy)

    def loaded(self) -> Self:
        """A copy that holds the code which its settings name."""
        return self

    def on_device(self, device: str | None) -> Self:
        runs_anywhere = device in ("auto", "cpu") and "device" not in type(self).model_fields
        return self if device is None or runs_anywhere else self.changed(device=device)

    def check(self, problem: Problem) -> None:
        """Refuse what would train, but not as the user means."""
        if (criterion := problem.criterion.name) not in self.criteria:
            remedy = "Give a discount, such as --discount-rate 0.01."
            if "discounted" not in self.criteria:
                remedy = f"It learns under: {', '.join(self.criteria)}."
            otherwise = "Or use actor-critic."
            if self.is_own:
                otherwise = f"If its learner can, add {criterion!r} to the class's `criteria`."
            raise InputError(
                f"{self.label} does not learn under the {criterion} criterion. {remedy} {otherwise}"
            )
        built_in, own = self._built_in(), self._own_methods()
        added = own | type(self).model_fields.keys() - built_in.model_fields.keys()
        if added and not own & set(dir(built_in)):
            raise InputError(
                f"{type(self).__name__} would train plain {built_in.name}, since nothing there uses "
                f"{', '.join(sorted(added))}. To change how it learns, define learner(self, problem, "
                "seed, budget); or for Option-Critic, termination_chance or termination_advantage."
            )
        if self.inherited:
            self._check_takes_options()

    def _check_takes_options(self) -> None:
        if self.is_own and "with_options" not in self._own_methods():
            raise InputError(
                f"With options from another run, {type(self).__name__} would be replaced by a "
                "built-in learner. If that is what you mean, define its with_options."
            )

    def _inheriting(self, inherited: Inherited) -> Self:
        copy = self.changed()
        copy._inherited = inherited
        return copy

    @classmethod
    def _own_classes(cls) -> list[type]:
        ours = set(cls._built_in().__mro__)
        return [kind for kind in cls.__mro__ if kind not in ours]

    @classmethod
    def _built_in(cls) -> type["Agent"]:
        ancestors = (kind for kind in cls.__mro__ if issubclass(kind, Agent))
        return next(kind for kind in ancestors if kind.__module__.startswith("sojourn."))

    @classmethod
    def _own_methods(cls) -> set[str]:
        """Less those that pydantic adds to every class, and validators of settings."""
        decorators = cls.__pydantic_decorators__
        validators = {*decorators.field_validators, *decorators.model_validators}
        return {
            name
            for kind in cls._own_classes()
            for name, member in vars(kind).items()
            if (callable(member) or isinstance(member, classmethod | property | cached_property))
            and not (name.startswith(("__", "model_")) or name in validators)
        }

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors()[0]
        if not first["loc"]:
            return f"Settings of {cls.name}: {first['msg'].removeprefix('Value error, ')}"
        setting = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            return (
                f"{cls.name} has no setting {setting!r}.{did_you_mean(setting, cls.model_fields)} "
                f"Its settings are: {', '.join(cls.model_fields)}."
            )
        if first["type"] == "missing":
            return f"{cls.name} needs the setting {setting!r}."
        rules = [each["msg"] for each in error.errors() if each["loc"][:1] == (setting,)]
        said = f"Setting {setting}={first['input']!r} of {cls.name}: {', or '.join(rules)}."
        if first["type"] in ("list_type", "tuple_type"):
            said += " In an experiment, a list is swept, so put it in a second pair of brackets."
        return said
