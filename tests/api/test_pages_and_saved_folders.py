"""The pages, in headless Chromium; and folders saved by each format version."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sojourn
from own_agents import LinearQ

SAVED = Path(__file__).parents[1] / "saved"
EXPORT = Path(__file__).parents[2] / "docs" / "work_orders.csv"
FOLDERS = sorted(path for path in SAVED.glob("*/*") if path.is_dir())
# Since 0.2.0, a policy's own draws in a simulation come from another seed.
RESCORED = {"deep-option-critic": 58.1}
HOSTILE = "<script>alert(1)</script>", "=1+1", "$x^$<img src=//127.0.0.1/a>" + "w" * 80
HIDES_SOMETHING = """[...document.body.querySelectorAll('*')].some(
    each => ['auto', 'scroll', 'hidden'].includes(getComputedStyle(each).overflowY))"""
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "These tests need Chromium. `make test` installs it where it can."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def shown(browser, path):
    """The page's text, once it is known to load cleanly and to fit a phone."""
    page, trouble, address = (
        browser.new_page(viewport={"width": 360, "height": 700}),
        [],
        path.resolve().as_uri(),
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on(
        "request", lambda r: r.url == address or r.url.startswith("data:") or trouble.append(r.url)
    )
    page.goto(address)
    assert not trouble and not page.locator("script").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not page.evaluate(HIDES_SOMETHING)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.locator(".answer").bounding_box()["y"] < 200
    return page.inner_text("body")


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_every_saved_kind_opens_and_a_newer_or_damaged_one_is_refused(command, browser, folder):
    copy = Path(shutil.copytree(folder, "copy"))
    (file,) = (path for path in copy.glob("*.json") if path.name != "result.json")
    assert "Versions" in shown(browser, Path(command.json("report", copy)["report"]))
    content = json.loads(file.read_text())
    for text, words in [
        (json.dumps(content | {"format_version": 99}), "version 99"),
        (json.dumps(content)[:50], "damaged"),
        (json.dumps({key: content[key] for key in ("format", "format_version")}), "damaged"),
    ]:
        file.write_text(text)
        refusal = command.refusal("report", copy)
        assert words in refusal and file.name in refusal


@pytest.mark.parametrize(
    "folder",
    [path for path in FOLDERS if (path / "checkpoint.safetensors").exists()],
    ids=lambda path: path.name,
)
def test_every_saved_checkpoint_gives_the_saved_policy(folder):
    saved, copy = sojourn.Run.open(folder), Path(shutil.copytree(folder, "copy"))
    (copy / "result.json").unlink()
    resumed = sojourn.resume(copy, agent=LinearQ if saved.manifest.own_agent else None)
    assert (
        resumed.metrics.equals(saved.metrics) and resumed.result["steps"] == saved.result["steps"]
    )
    assert resumed.evaluations.equals(saved.evaluations)
    before, after = (load_file(run.path / "policy.safetensors") for run in (saved, resumed))
    del before["json"], after["json"]
    stored, now = (Counter(a.tobytes() for a in each.values()) for each in (before, after))
    # Networks now also store the shares of their options' own parts, and the critic.
    added = {"deep-option-critic": 1, "actor-critic": 11}
    assert stored <= now and (now - stored).total() == added.get(folder.name, 0)
    rounding = (
        1e-5 if folder.name == "choices" else 1e-12
    )  # its critic, in float32, enters the score
    assert resumed.score == pytest.approx(RESCORED.get(folder.name, saved.score), rel=rounding)


def test_saved_options_to_landmarks_still_act_and_carry_over():
    run = sojourn.Run.open(SAVED / "1-options" / "landmarks")
    assert run.trace()["terminated"].iloc[-1]
    Path("halls.txt").write_text("\n".join(run.manifest.lines))
    again = sojourn.train(
        "halls.txt", "oc-sqo", arguments={"form": "continuous"}, options_from=run, steps=500
    )
    assert again.score >= 0.9


def test_labels_stay_text(command, browser):
    rows = [(state, state, HOSTILE[k - 1], k) for k, state in enumerate(HOSTILE)]
    pd.DataFrame(rows, columns=["state", "action", "next_state", "cost"]).to_csv(
        "t.csv", index=False
    )
    for k, arguments in enumerate(
        [["solve"], ["fit"], ["train", "--agent", "sarsa", "--steps", 500]]
    ):
        command(*arguments, "t.csv", "--out", k)
        text = shown(browser, sojourn.write_report(str(k)))
        assert all(label in text for label in HOSTILE)
        for table in set(Path(str(k)).glob("*.csv")) - {Path(str(k), "metrics.csv")}:
            cells = set(pd.read_csv(table).astype(str).to_numpy().ravel())
            assert "'=1+1" in cells and "=1+1" not in cells


def test_units_and_groups_stay_text(browser):
    orders = pd.read_csv(EXPORT).rename(columns={"Make": HOSTILE[2]})
    orders[HOSTILE[2]] = orders[HOSTILE[2]].map({"Alder": HOSTILE[0], "Birch": HOSTILE[2]})
    orders["Asset"] = orders["Asset"].replace("P-118", HOSTILE[1])
    column = {"unit": "Asset", "time": "Completed"}
    result = sojourn.replacement(orders, column=column, failure="CM", planned="PM", by=HOSTILE[2])
    text = shown(browser, result.report())
    assert all(label in text for label in HOSTILE)
    assert "'=1+1" in pd.read_csv(result.save("saved") / "due.csv")["unit"].tolist()


def test_a_report_imports_nothing_that_the_run_names(command):
    Path("env.py").write_text(
        "import gymnasium\nopen('ran', 'w').close()\nenv = gymnasium.make('Taxi-v4')"
    )
    command("train", "env.py:env", "--agent", "sarsa", "--steps", 300, "--out", "run")
    Path("ran").unlink()
    Path("env.py").write_text("open('ran', 'w').close()")
    sys.modules.pop("_sojourn_script_env")
    command("report", "run")
    assert "--problem" in command.refusal("report", "run", "--gif")
    assert not Path("ran").exists()


def test_the_gif_and_tensorboard_logs(command, browser):
    run = sojourn.train("four-rooms", "option-critic", episodes=200, tensorboard=True)
    command("report", run.path, "--gif")
    gif, borders = Image.open(run.path / "episode.gif"), set()
    for frame in range(gif.n_frames):
        gif.seek(frame)
        borders.add(gif.convert("RGB").getpixel((1, 1)))
    assert gif.n_frames > 10 and len(borders) > 1
    assert "data:image/gif" in run.report().read_text() and shown(browser, run.report())
    for _ in ("written live", "written afterwards"):
        points = (
            EventAccumulator(str(run.path / "tensorboard"), {"tensors": 0})
            .Reload()
            .Tensors("length")
        )
        assert points[-1].step == run.result["steps"]
        shutil.rmtree(run.path / "tensorboard")
        command("report", run.path, "--tensorboard")
