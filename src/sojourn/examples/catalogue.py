"""The built-in problems by name. Listing them imports none."""

from pathlib import Path

MAPS = {
    name: Path(__file__).parent / "maps" / f"{name.replace('-', '_')}.txt"
    for name in ("four-rooms", "nine-rooms", "sixteen-rooms")
}

MODELS = {
    "actor-example": "The SMDP of Tang et al. (2007): 31 states and a continuous action",
}
"""Each is built by the function of the same name, in the module of the same name."""
