"""What all agents' settings share."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sojourn.core.errors import InputError, did_you_mean

Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1, le=10**12)]


class Agent(BaseModel):
    """An agent's settings. One left as None takes the value that suits the problem."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )
    family: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise InputError(self._explain(error)) from None

    @property
    def name(self) -> str:
        return self.family

    def settings(self) -> dict[str, Any]:
        """The settings that have a value, as JSON values."""
        return self.model_dump(mode="json", exclude_none=True)

    def changed(self, **settings: Any) -> Self:
        return type(self)(**dict(self) | settings)

    def with_defaults(self, form: str, defaults: dict[str, Any]) -> Self:
        """A copy whose unset settings take these values. One that this `form` lacks is refused."""
        fields = type(self).model_fields
        for key, value in self:
            if value is not None and key not in defaults and fields[key].default is None:
                raise InputError(f"The setting {key!r} has no effect on {self.name} {form}.")
        unset = {key: value for key, value in defaults.items() if getattr(self, key, 0) is None}
        return self.changed(**unset)

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors()[0]
        if not first["loc"]:
            return f"Settings of {cls.family}: {first['msg'].removeprefix('Value error, ')}"
        setting = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            return (
                f"{cls.family} has no setting {setting!r}.{did_you_mean(setting, cls.model_fields)} "
                f"Its settings are: {', '.join(cls.model_fields)}."
            )
        rules = [each["msg"] for each in error.errors() if each["loc"][:1] == (setting,)]
        return f"Setting {setting}={first['input']!r} of {cls.family}: {', or '.join(rules)}."
