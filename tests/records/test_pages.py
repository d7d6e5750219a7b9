"""What a manager reads: the words and figures of `fit` and `replacement`."""

import json
import shlex
from dataclasses import replace
from inspect import signature
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from pydantic import TypeAdapter

import sojourn
from sojourn.cli import records
from sojourn.report.policy_plot import policy_figure
from sojourn.report.records.fit_figures import fit_figures
from sojourn.report.records.fit_words import fit_summary
from sojourn.report.records.phrases import rounded
from sojourn.report.records.replacement_figures import replacement_figures
from sojourn.report.records.replacement_words import replacement_summary
from sojourn.report.records.saved_fit import SavedFit

ROOT = Path(__file__).parents[2]
EXPORT = ROOT / "docs" / "work_orders.csv"


def saved(name):
    return json.loads((ROOT / "tests" / "saved" / name).read_text())


PUMPS = replace(
    TypeAdapter(sojourn.Replacement).validate_python(
        saved("1-records/replacement/replacement.json")
    ),
    saving=2.0,
    saving_interval=[1.0, 4.0],
    logged_gain=8.0,
)
EARLIER_FIT = saved("1/fit/fit.json")
READINGS = saved("1-records/fit/fit.json")


def said(summary):
    return " ".join([summary.answer, *summary.stakes])


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (5.12892, "5.13"),
        (1e4, "10,000"),
        (-1234567, "-1,230,000"),
        (3.5855e-7, "0.000000359"),
        (-0.0, "0"),
    ],
)
def test_numbers_are_rounded_and_have_no_exponent(number, text):
    assert rounded(number) == text


@pytest.mark.parametrize(
    ("changes", "phrases"),
    [
        (
            {},
            [
                "Replace each unit at 296 days",
                "21,900 a year over 30 units (95% interval 11,000 to 43,800), or 25%",
                "730 a year (95% interval 365 to 1,460)",
            ],
        ),
        ({"time_unit": "month", "units": None}, ["296 months", "24 a year for each unit"]),
        ({"currency": "£"}, ["about £21,900 a year"]),
        ({"currency": "CHF", "time_unit": "hour"}, ["526,000 CHF a year", "8,766 hours"]),
        ({"time_unit": "mile"}, ["296 miles", "60 per mile"]),
        ({"time_unit": None}, ["at age 296", "60 per unit of time", "25%", "--time-unit"]),
        ({"saving_interval": [-1.0, 4.0]}, ["do not rule out a loss"]),
        ({"oldest": 200.0}, ["extrapolation"]),
        ({"verdict": "run to failure", "age": None}, ["Run each unit until it fails"]),
        ({"verdict": "keep the logged practice"}, ["Keep to the logged practice"]),
        ({"verdict": "too few failures"}, ["too few failures"]),
    ],
)
def test_the_words_of_a_replacement(changes, phrases):
    words = said(replacement_summary(replace(PUMPS, **changes), 10))
    assert [phrase for phrase in phrases if phrase not in words] == []


def test_a_warning_is_said_once_for_the_groups_that_share_it():
    groups = {name: replace(PUMPS, warnings=["Mind."] * (name != "B")) for name in "ABC"}
    result = replace(PUMPS, groups=groups, by="Make")
    assert replacement_summary(result, 10).warnings == ["A and C: Mind."]
    assert "A and C: Mind." in result.report().read_text()


def test_the_savings_of_groups_add_up_and_their_errors_add_in_squares():
    groups = {
        "A": replace(PUMPS, units=3, age=100.0),
        "B": replace(PUMPS, units=4, age=200.0),
        "C": replace(
            PUMPS, units=1, age=None, verdict="run to failure", saving=0.0, saving_interval=[0, 0]
        ),
    }
    words = said(
        replacement_summary(replace(PUMPS, groups=groups, by="Make", time_unit="year"), 10)
    )
    assert "By Make: replace 'A' at 100 years and 'B' at 200 years; run 'C' to failure." in words
    assert "14 a year over 8 units (95% interval 9 to 24)" in words


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({}, "Choose 'service' in the state 'worn'"),
        ({"time_unit": "month"}, "saves about 63.6 a year"),
        ({"improvement_interval": [-3, -1]}, "worse than the logged practice, by 1 to 3"),
        ({"objective": "reward", "logged_score": -2.6796}, "gains about 5 per"),
    ],
)
def test_the_words_of_a_fit_saved_by_an_earlier_release(changes, phrase):
    assert phrase in said(fit_summary(SavedFit.of(EARLIER_FIT | changes), 10))


def test_readings_are_told_as_a_threshold_and_like_bands_are_joined():
    summary = fit_summary(SavedFit.of(READINGS | {"reading_format": "{}k"}), 10)
    assert summary.answer == "Choose 'run' below a reading of 6k and 'replace' from 6k up."
    joined = ["0k to 1k", "run", "", "only action tried", "305", ""]
    assert summary.tables[0].rows[0] == joined


def test_a_fit_states_the_saving_that_allows_for_its_choice():
    words = said(fit_summary(SavedFit.of(READINGS | {"improvement": 2.0, "time_unit": "year"}), 10))
    assert "saves about 24 a year over 12 units" in words


def test_a_mix_that_is_kept_claims_no_saving():
    words = said(fit_summary(SavedFit.of(READINGS | {"verdict": "keep"}), 10))
    assert words.startswith("Keep to the logged practice") and "saves" not in words


@pytest.mark.parametrize(
    ("heading", "cell", "currency"),
    [
        ("Cost (£)", "5", "£"),
        ("cost", "5 EUR", "EUR"),
        ("cost (k$)", "5", None),
        ("cost", "5", None),
    ],
)
def test_the_currency_is_that_of_the_records(heading, cell, currency):
    log = pd.DataFrame({"time": [0, 4], "state": "up", "action": "run", heading: cell})
    assert sojourn.fit(log).to_dict()["currency"] == currency


def test_the_flags_of_fit_reach_it_and_its_folder(command):
    Path("log.csv").write_text("time,state,action,cost\n0,1,run,6\n4,2,run,6\n8,1,run,6\n")
    assert (
        command.json("fit", "log.csv", "--as-of", 9, "--labels", "--out", "saved")["observed_rate"]
        == 2
    )
    settings = json.loads(Path("saved/fit.json").read_text())["settings"]
    assert (settings["as_of"], settings["readings"]) == ("9", False)


def overlaps(figure):
    FigureCanvasAgg(figure).draw()
    axes = figure.axes[0]
    for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
        boxes = [label.get_window_extent() for label in labels]
        yield from (left.overlaps(right) for left, right in pairwise(boxes))


def test_no_axis_labels_overlap():
    figures = [figure for _, figure in fit_figures(SavedFit.of(READINGS))]
    for scale in (1e-9, 1e3, 1e7):
        curve = replace(PUMPS.cost_curve, age=[age * scale for age in PUMPS.cost_curve.age])
        scaled = replace(PUMPS, cost_curve=curve, age=None, oldest=curve.age[-1])
        figures.append(next(replacement_figures(scaled))[1])
    figures.append(policy_figure("x", {f"state number {k}": f"do {k}" for k in range(40)}))
    assert not any(any(overlaps(figure)) for figure in figures)


@pytest.mark.parametrize("name", ["fit", "replacement"])
def test_every_keyword_is_a_flag(name):
    keywords = list(signature(getattr(sojourn, name)).parameters)[1:]
    assert set(keywords) <= set(signature(getattr(records, name)).parameters)


def test_the_suggested_command_keeps_the_flags_and_reaches_the_folder(command):
    refusal = command.refusal(
        "replacement", EXPORT, "--by", "Make", "--failure-cost", 9000, "--out", "pumps"
    )
    answer = command.json(*shlex.split(refusal.splitlines()[1])[1:])
    assert answer["failure_cost"] == 9000
    groups, due = (pd.read_csv(f"pumps/{name}.csv") for name in ("groups", "due"))
    ages = {name: group["age"] for name, group in answer["groups"].items()}
    assert dict(zip(groups["group"], groups["age"], strict=True)) == pytest.approx(ages)
    assert len(due) > 5
    assert (due["age"] - due["overdue_by"]).tolist() == pytest.approx(
        due["group"].map(ages).tolist()
    )
    assert "never overwritten" in command.refusal("replacement", EXPORT, "--out", "pumps")


def test_the_tutorial_quotes_the_page():
    column = {"unit": "Asset", "time": "Completed"}
    result = sojourn.replacement(EXPORT, column=column, failure="CM", planned="PM")
    summary, tutorial = (
        replacement_summary(result, 10),
        (ROOT / "docs" / "engineers.md").read_text(),
    )
    assert summary.answer in tutorial and summary.stakes[0].partition(" (")[0] in tutorial


def test_a_page_needs_no_folder_and_is_the_same_as_the_folders():
    assert PUMPS.report() == Path("report.html") and len(list(Path().iterdir())) == 1
    assert sojourn.write_report(PUMPS.save("saved")).read_text() == Path("report.html").read_text()
    Path("mine.html").write_text("mine")
    with pytest.raises(sojourn.InputError, match="already exists"):
        PUMPS.report("mine.html")
