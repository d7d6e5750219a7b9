"""What all agents' settings share."""

from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from sojourn.errors import InputError, did_you_mean


class Agent(BaseModel):
    """An agent's settings. One left as None takes the value that suits the problem."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )
    name: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(self._explain(error)) from None

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which the settings left as None take these values."""
        unset = {key: value for key, value in defaults.items() if getattr(self, key, 0) is None}
        return self.model_copy(update=unset)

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
        rules = [each["msg"] for each in error.errors() if each["loc"][:1] == (setting,)]
        return f"Setting {setting}={first['input']!r} of {cls.name}: {', or '.join(rules)}."
