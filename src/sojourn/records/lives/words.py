"""Numbers in sentences."""


def number_text(number: float) -> str:
    return f"{number:,.0f}" if 100 <= abs(number) < 1e15 else f"{number:.3g}"


def age_text(age: float, time_unit: str | None) -> str:
    """`267 days`, or without a unit `age 267`."""
    number = number_text(age)
    if time_unit is None:
        return f"age {number}"
    countable = time_unit.isalpha() and len(time_unit) > 2 and not time_unit.endswith("s")
    return f"{number} {time_unit}{'s' if countable and number != '1' else ''}"
