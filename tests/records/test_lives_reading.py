"""Tables of lives and work orders, as `replacement` reads them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn.core.reading import AS_IT_IS
from sojourn.records.forms import LIVES, WORK_ORDERS, read_records
from sojourn.records.lives.lives import Ending
from sojourn.records.lives.orders import read_orders
from sojourn.records.lives.table import read_table
from sojourn.records.lives.work_types import Role

COSTS = {"planned_cost": 1, "failure_cost": 6}
FAILED, PLANNED, RUNNING, WITHDRAWN, UNSTATED = Ending
ORDERS = Path(__file__).parents[1] / "cases" / "records" / "work_orders.csv"
HEADINGS = {"Asset ID": "unit", "Completed": "time", "Work Type": "type", "Total Cost": "cost"}


def file(text):
    Path("records.csv").write_text(text.replace(" | ", "\n"))
    return "records.csv"


def table(text):
    return read_table(read_records(file(text), [LIVES], AS_IT_IS)[1], AS_IT_IS, None)


def orders(records, as_of=None, by=None):
    records = file(records) if isinstance(records, str) else records
    sheet = read_records(records, [WORK_ORDERS], AS_IT_IS, [by] if by else [])[1]
    present = {text.lower() for text in sheet["type"].texts}
    names = zip(Role, ["cm", "pm", "install", "scrap"], strict=False)
    types = {role: [name] if name in present else [] for role, name in names}
    return read_orders(sheet, AS_IT_IS, types, by, None, as_of)


def listed(records):
    return list(zip(records.lives.age.tolist(), records.lives.ending.tolist(), strict=True))


def export():
    return pd.read_csv(ORDERS).rename(columns=HEADINGS)


@pytest.mark.parametrize(
    "words", ["Yes no", "TRUE false", "1 0", "1.0 0.0", "failed suspended", "F S", "T F", "y n"]
)
def test_the_words_for_a_failure(words):
    yes, no = words.split()
    assert listed(table(f"age,failed | 3,{yes} | 4,{no}")) == [(3, FAILED), (4, UNSTATED)]


def test_a_table_may_say_which_lives_still_run():
    read = table("age (days),failed | 3,failed | 4,Preventive | 5,in service")
    assert listed(read) == [(3, FAILED), (4, PLANNED), (5, RUNNING)]
    assert read.time_unit == "day"


@pytest.mark.parametrize("step", [1, -1])
def test_a_units_latest_life_is_the_running_one(step):
    rows = ["a,9,1", "a,7,0", "a,2,0", "b,8,1", "b,3,0"][::step]
    read = table(" | ".join(["unit,age,failed", *rows]))
    assert dict(listed(read)) == {9: FAILED, 7: PLANNED, 2: RUNNING, 8: FAILED, 3: RUNNING}


def test_rows_that_say_nothing_are_counted():
    read = table("age,failed,entry_age | 3.3,1, | ,1,0 | 4,,0 | 5,0,5 | 0,0,0 | 0,1,0 | 7.1,1,7.1")
    assert listed(read) == [(3.3, FAILED), (0, FAILED)]
    assert read.rows_unused == {
        "without its age, or whether it failed": 2,
        "watched for no time": 3,
    }


@pytest.mark.parametrize(
    ("text", "keywords", "words"),
    [
        ("age,failed | 3,1 | 4,2", {}, "row 3, column failed: '2' does not say"),
        ("age,failed | 3,1 | -4,0", {}, "row 3: age is -4"),
        ("age,failed | 3,1 | 4,", {}, "no row says no"),
        ("age,failed,entry_age | 3,1,4", {}, "above the age"),
        ("age,failed,entry | 3,1,2", {}, "entry_age=entry"),
        ("age,failed,qty | 3,1,20", {}, "may count the lives"),
        ("age,censored | 3,1", {"column": {"failed": "censored"}}, "did not fail"),
        ("age,failed | 3,1", {"failure_cost": None}, "--failure-cost"),
        ("age,failed | 3,1", {"planned_cost": 0}, "above 0"),
        ("age,failed | 3,1", {"law": "weibul"}, "Did you mean 'weibull'"),
        ("age,failed | 3,1", {"as_of": 5}, "is for work orders"),
        ("unit,time,type | a,1,CM | a,2,PM | b,1,PM", {}, r"'PM' \(2\), 'CM' \(1\).*--failure"),
        ("unit,time,type | a,1,CM | a,2,PM", {"failure": "CM"}, "--planned none"),
        ("unit,time,type | a,1,Repair", {"failure": "Repiar"}, "Did you mean 'Repair'"),
        ("unit,time,type | a,1,CM", {"failure": "CM", "planned": "cm"}, "both"),
        ("unit,time,type,cost | a,1,CM,5", {"failure": "CM", "planned_cost": None}, "planned-cost"),
    ],
)
def test_refusals(text, keywords, words):
    with pytest.raises(sojourn.InputError, match=words):
        sojourn.replacement(file(text), **COSTS | keywords)


def test_no_failures_is_a_marked_non_answer():
    result = sojourn.replacement(file("age,failed | 3,no | 4,no"), **COSTS)
    assert (result.verdict, result.gain, result.censored) == ("too few failures", None, 2)


def test_work_orders_become_lives():
    read = orders(
        "unit,time,type,cost | P1,2024-01-31,cm,500 | p1,2024-01-01,PM,100 | P1,2024-01-20,Check,? | "
        "P1,2024-01-31,cm,500 | P1,2024-03-01,CM, | P1,,PM,90 | P1,2024-06-01,PM,70 | P2,2024-02-01,Check,5",
        as_of="2024-03-11",
    )
    assert listed(read) == [(30, FAILED), (30, FAILED), (10, RUNNING)]
    assert (list(read.planned_bills.amount), list(read.failure_bills.amount)) == ([100], [500])
    assert (list(read.in_service.age), list(read.in_service.at_least)) == ([10, 39], [False, True])
    assert read.rows_used == 3
    assert read.rows_unused == {
        "without its unit or time": 1,
        "after the end of observation": 1,
        "an exact repeat of another row": 1,
        "of a type that does not renew the unit": 2,
    }


def test_orders_on_one_day_are_one_job_unless_lives_are_as_short():
    jobs = "unit,time,type,cost | a,2024-01-01 08:00,PM,1 | a,{0} 09:00,PM,20 | a,{0} 10:00,CM,300"
    read = orders(jobs.format("2024-05-01"))
    assert list(read.failure_bills.amount) == [320]
    assert list(read.lives.ending) == [FAILED, RUNNING]
    assert list(orders(jobs.format("2024-01-01")).lives.ending) == [PLANNED, FAILED]


def test_units_are_installed_and_retired():
    read = orders("unit,time,type | a,0,install | a,5,CM | a,8,scrap | b,2,install | c,9,CM", 20)
    assert listed(read) == [(5, FAILED), (3, WITHDRAWN), (18, RUNNING), (11, RUNNING)]
    assert [read.unit_names[k] for k in read.in_service.name] == ["b", "c"]


def test_a_unit_in_several_groups():
    rows = " | a,0,CM,x | a,4,CM,y | a,10,CM,x | a,11,Check,"
    makes = orders("unit,time,type,Make" + rows, 12, by="Make")
    assert (list(makes.lives.age), list(makes.group)) == ([4, 6, 2], [0, 1, 0])
    parts = orders("unit,time,type,Part" + rows, 12, by="Part")
    assert (list(parts.lives.age), list(parts.group)) == ([10, 2, 8], [0, 0, 1])
    assert parts.unit_names == ["a (x)", "a (y)"]


def test_the_units_due_and_the_costs():
    frame = export()
    result = sojourn.replacement(frame, failure=["cm"], planned="PM", planned_cost=700)
    times = pd.to_datetime(frame["time"])
    ages = (times.max() - times.groupby(frame["unit"]).max()) / pd.Timedelta(days=1)
    late = ages[ages >= result.age].sort_values(ascending=False)
    assert [due.unit for due in result.due] == list(late.index)
    assert [due.overdue_by for due in result.due] == pytest.approx(list(late - result.age))
    assert (result.units, result.planned_cost) == (200, 700)
    assert result.failure_cost == pytest.approx(frame["cost"][frame["type"] == "CM"].mean())


def test_units_that_leave_unrecorded_do_not_count_as_still_running():
    frame = export()
    sold = frame["unit"].isin([f"A-{k}" for k in range(20)]) & (frame["time"] > "2021")
    read = orders(frame[~sold])
    assert read.lives.oldest < 900
    assert len(read.in_service.age) == 180
    assert any("left service" in note for note in read.notes)


@pytest.mark.parametrize(("time", "words"), [("2091", "--as-of"), ("1900", "long before")])
def test_an_outlying_date_is_refused(time, words):
    frame = export()
    frame["time"] = np.where(frame.index == 5, f"{time}-01-01 00:00", frame["time"])
    with pytest.raises(sojourn.InputError, match=f"row 7.*{words}"):
        orders(frame)


def advised(frame, **keywords):
    return sojourn.replacement(frame, **{"failure": "CM", "planned": "PM"} | keywords)


def test_cancelled_orders_renew_nothing():
    frame = export().assign(Status="CLOSE")
    cancelled = frame[::9].assign(time="2022-05-05 10:00", type="PM", cost=0, Status="CAN")
    result = advised(pd.concat([frame, cancelled]))
    assert result.age == advised(frame).age and not result.warnings
    assert result.rows_unused == {"cancelled, by its status": len(cancelled)}


@pytest.mark.parametrize(
    "changes", [{"Currency": ["USD", "JPY"] * 522}, {"cost": ["$5", "¥700"] * 522}]
)
def test_several_currencies_are_refused(changes):
    with pytest.raises(sojourn.InputError, match="Convert"):
        advised(export().assign(**changes))


@pytest.mark.parametrize(
    ("changes", "keywords", "words"),
    [
        ({}, {"as_of": "2027-01-01"}, "leave out --as-of"),
        ({}, {"failure": "PM", "planned": "CM"}, "which types are named"),
        ({}, {"discount_rate": 0.08}, "8%/year"),
        ({"Site": ["north", "south"] * 522}, {}, '--by "Site"'),
        ({"unit": range(1044)}, {}, "No unit has more than one job"),
        ({"cost": [1e7] + [800] * 1043}, {}, "One job, at 10,000,000"),
    ],
)
def test_likely_mistakes_get_a_warning(changes, keywords, words):
    assert words in advised(export().assign(**changes), **keywords).warnings[0]


def test_a_failure_listed_twice_counts_twice_where_lives_are_as_short_as_the_times_are_coarse():
    days = np.floor(np.random.default_rng(0).exponential(10, (20, 30)).cumsum(axis=1)).astype(int)
    frame = pd.DataFrame({"unit": np.arange(20).repeat(30), "time": days.ravel(), "type": "CM"})
    assert orders(frame).lives.failures == 20 * 29


def test_a_failure_on_the_day_of_a_job_is_its_own_where_early_failures_are_common():
    def short_lives(days):
        rows = [f"u{k},0,PM | u{k},100,PM | u{k},{100 + day},CM" for k, day in enumerate(days)]
        lives = orders(" | ".join(["unit,time,type", *rows]), 200).lives
        return sorted(lives.age[lives.failed])

    assert short_lives([0, 1, 1, 2, 3, 4]) == [0, 1, 1, 2, 3, 4]
    assert short_lives([0, 50, 60, 70, 80, 81]) == [50, 60, 70, 80, 81, 100]
