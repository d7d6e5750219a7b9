"""The built-in problems by name. They can be listed without importing their modules."""

from pathlib import Path

MAPS = {
    name: Path(__file__).parent / "maps" / f"{name.replace('-', '_')}.txt"
    for name in ("four-rooms", "nine-rooms", "sixteen-rooms")
}
FORMS = {"continuous": "with continuous positions", "pixels": "seen as a picture"}
"""Each map also has these, named as `nine-rooms-pixels`."""

MODELS = {
    "actor-example": "The SMDP of Tang et al. (2007): 31 states and a continuous action",
    "age-replacement": "When to replace a part with a Weibull life and a lognormal repair",
    "service-rate": "How fast to serve a queue of 20 places",
    "tandem": "Admission to two stations in a row, and where a third server works",
    "criss-cross": "Which class to serve in a network of two stations: 46,656 states",
    "criss-cross-heavy": "The same in heavy traffic, with queues that have no limit unless given places",
    "reentrant": "Which class each station serves in a line of 6 or more classes: too large to list",
    "lost-sales": "How much to order when orders take 4 periods and unmet demand is lost",
}
"""Each is built by the function of the same name, in the module of the same name."""
