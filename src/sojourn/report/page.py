"""One HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from sojourn.report.style import save
from sojourn.report.words import Saved
from sojourn.results.summary import SHORT_WORD, Summary, text

_SETTINGS = (
    "problem",
    "criterion",
    "discount_rate",
    "terminal",
    "time_unit",
    "encoding",
    "column",
    "goal",
    "agent",
    "seed",
    "steps",
    "episodes",
)
_TEMPLATES = Environment(
    loader=PackageLoader("sojourn.report", ""),
    autoescape=True,
    trim_blocks=True,
    undefined=StrictUndefined,
)
_TEMPLATES.tests["short"] = lambda cell: all(len(word) <= SHORT_WORD for word in cell.split())


def page(
    summary: Summary, figures: Iterable[tuple[str, Figure]], saved: Saved, gif: bytes | None
) -> str:
    """`saved` holds the settings and versions."""
    images = []
    for name, figure in figures:
        save(figure, png := BytesIO())
        images.append((name, figure.get_label(), _data(png.getvalue(), "png")))
    if gif:
        images.append(("an episode, coloured by the option in force", "", _data(gif, "gif")))
    settings: dict[str, Any] = {key: saved.get(key) for key in _SETTINGS} | saved.get(
        "settings", {}
    )
    return _TEMPLATES.get_template("page.html").render(
        summary=summary,
        images=images,
        recipe=saved.get("experiment"),
        settings=[
            (key, text(value, 15)) for key, value in settings.items() if value not in (None, [])
        ],
        versions=saved["versions"].items(),
    )


def _data(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{b64encode(content).decode()}"
