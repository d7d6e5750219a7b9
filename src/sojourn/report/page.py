"""One HTML page that needs no other file, no script and no network."""

from base64 import b64encode
from io import BytesIO
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from sojourn.core.errors import InputError
from sojourn.core.formats import REPORT, is_report, versions
from sojourn.core.storage import replacing
from sojourn.report.style import Figures, save
from sojourn.results.record import Json, Record
from sojourn.results.summary import SHORT_WORD, Summary, text

MOST_ROWS, MOST_ROWS_TO_PRINT = 1000, 60
_SETTINGS = (
    "problem",
    "criterion",
    "discount_rate",
    "arguments",
    "protocol",
    "terminal",
    "subject_to",
    "horizon",
    "runs",
    "practice_from",
    "time_unit",
    "encoding",
    "column",
    "goal",
    "agent",
    "seed",
    "steps",
    "episodes",
    "eval_every",
)
_TEMPLATES = Environment(
    loader=PackageLoader("sojourn.report", ""),
    autoescape=True,
    trim_blocks=True,
    undefined=StrictUndefined,
)
_TEMPLATES.tests["short"] = lambda cell: all(len(word) <= SHORT_WORD for word in cell.split())


def as_saved(record: Record) -> Json:
    return record.to_dict() | {"versions": versions()}


def write_page(
    out: str | PathLike[str] | None,
    summary: Summary,
    figures: Figures,
    saved: Json,
    gif: bytes | None = None,
) -> Path:
    """`out` is a file or a folder. `saved` holds the settings and versions."""
    target = Path(out or ".")
    target = target / REPORT if target.is_dir() else target
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page's name must end in .html, and {target} does not.")
    if not target.parent.is_dir():
        raise InputError(f"{target} cannot be written: there is no such folder.")
    if target.exists() and not is_report(target):
        raise InputError(
            f"{target} already exists, and is not a page of Sojourn's. Choose another --out."
        )
    html = _html(summary, figures, saved, gif)
    with replacing(target) as partial:
        partial.write_text(html, "utf-8")
    return target


def _html(summary: Summary, figures: Figures, saved: Json, gif: bytes | None) -> str:
    images = []
    for name, figure in figures:
        save(figure, png := BytesIO())
        images.append((name, figure.get_label(), _data(png.getvalue(), "png")))
    if gif:
        images.append(("an episode, coloured by the option in force", "", _data(gif, "gif")))
    settings: Json = {key: saved.get(key) for key in _SETTINGS} | (saved.get("settings") or {})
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
