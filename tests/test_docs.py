"""The manual's examples run: its `python` blocks, and the commands in its `console` blocks."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import sojourn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"```(python|console|csv|toml)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_examples(command, page):
    Path("pump.csv").write_text(dict(blocks(PAGES[0]))["csv"])
    shutil.copytree(ROOT / "docs", "docs", ignore=shutil.ignore_patterns("*.md", "*.png"))
    names = {"__name__": "__main__"}
    for kind, text in blocks(page):
        if kind == "python":
            if file := re.match(r"# (\w+\.py)\n", text):
                Path(file[1]).write_text(text)
            exec(text, names)
        elif kind == "toml":
            Path("rooms.toml").write_text(text)
        elif kind == "console":
            for line in text.splitlines():
                assert command(*shlex.split(line, comments=True)[1:]).out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^)#:]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_api_page_has_every_name():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    for name in sojourn.__all__:
        assert re.search(rf"`{name}[`(]", text), name
        assert hasattr(sojourn, name)
