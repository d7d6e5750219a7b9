"""Event logs as people save them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sojourn
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.records.forms import LOG, read_records
from sojourn.records.logs import reader


def read_log(path, reading=AS_IT_IS):
    """The log's finished stays."""
    log = reader.read_log(read_records(path, [LOG], reading)[1], reading)
    return log.without(~log.finished, "unfinished")


def events():
    rng, step = np.random.default_rng(0), np.arange(60)
    times = pd.Timestamp("1998-11-02") + pd.to_timedelta(rng.integers(1, 30, 60).cumsum(), "D")
    state = np.where(step // 3 % 2, "down", "up")
    action = np.where(state == "up", "run", "fix")
    return pd.DataFrame(
        {"unit": step % 3, "time": times, "state": state, "action": action, "cost": step}
    )


def saved(frame):
    frame.to_csv("log.csv", index=False)
    return "log.csv"


def stays(log):
    return sorted(zip(log.stays.cost, log.stays.durations.a, log.state, log.target, strict=True))


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y %H:%M",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d-%b-%y",
        "%B %d, %Y",
        "%d %b %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates_in_any_spelling_and_rows_in_any_order(spelling):
    frame = events()
    clean = read_log(saved(frame))
    ends = frame.groupby("unit")["time"].agg(np.ptp).sum().days
    assert clean.stays.durations.a.sum() == ends and list(clean.unused.values()) == [3]
    other = frame.assign(time=frame["time"].dt.strftime(spelling)).sample(frac=1, random_state=0)
    assert stays(read_log(saved(other))) == stays(clean)


@pytest.mark.parametrize(
    ("times", "days"),
    [
        (["20240131235900", "20240201235900"], 1),
        (["202412", "202501"], 31),
        (["12/2024", "01/2025"], 31),
        (["12.2024", "01.2025"], 31),
        (["2024-03-31 01:00 GMT+1", "2024-04-01 02:00 GMT+2"], 1),
    ],
)
def test_dates_that_could_pass_for_numbers(times, days):
    assert read_log(saved(events()[:2].assign(unit=0, time=times))).stays.durations.a.tolist() == [
        days
    ]


def test_labels_as_people_type_them():
    frame = events().astype({"unit": str}).replace({"unit": {"0": "Pump A"}})
    clean = read_log(saved(frame))
    frame.loc[6, ["unit", "state", "action"]] = "pump a", "UP", "Run."
    typed = read_log(saved(frame))
    assert (stays(typed), typed.states, typed.actions) == (
        stays(clean),
        clean.states,
        clean.actions,
    )


def test_workbooks_numbers_and_units_of_time():
    frame = events()
    days = sojourn.fit(saved(frame)).gain
    frame.to_excel("log.xlsx", index=False)
    assert sojourn.fit("log.xlsx", time_unit="weeks").gain == pytest.approx(7 * days)
    hours = (frame["time"] - frame["time"].min()).dt.days * 24
    assert sojourn.fit(saved(frame.assign(time=hours))).gain == pytest.approx(days / 24)


def test_day_and_month_order_is_refused_by_name_until_it_is_given(command):
    frame = events().assign(time=pd.date_range("2020-01-01", periods=60, freq="MS"))
    clean = command.json("fit", saved(frame))
    saved(frame.assign(time=frame["time"].dt.strftime("%d/%m/%Y")))
    assert "day or the month" in command.refusal("fit", "log.csv")
    assert command.json("fit", "log.csv", "--day-first") == clean | {"as_of": "01/12/2024"}


def test_unused_rows_are_counted_by_their_reason():
    frame = events()
    frame.loc[10, "action"] = frame.loc[59, "cost"] = None
    facts = sojourn.fit(saved(pd.concat([frame, frame[:2]]))).to_dict()
    assert (facts["rows_used"], facts["unfinished"]) == (58, 2)
    assert sorted(facts["rows_unused"].values()) == [1, 1, 2]


def test_simultaneous_events_keep_the_order_of_a_sorted_file():
    frame = events()
    frame.loc[3, "time"] = frame.loc[0, "time"]
    assert stays(read_log(saved(frame)))[0][:2] == (0, 0)
    with pytest.raises(sojourn.InputError, match="order is unknown"):
        read_log(saved(frame[::-1]))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda f: f.rename(columns={"unit": "Machine"}), "tell units apart"),
        (lambda f: f.rename(columns={"cost": "cots"}), "cots"),
        (lambda f: f.assign(time=f["time"].dt.strftime("%y-%m-%d")), "year"),
        (lambda f: f.rename(columns={"cost": "cost_rate (per hour)"}), "units of time"),
        (lambda f: f.drop(columns="time"), "needs a time column"),
        (lambda f: f.assign(time=["soon", *f["time"][1:].astype(str)]), "row 2.*not a date"),
        (lambda f: f.assign(time=["2021-02-30", *f["time"][1:].astype(str)]), "row 2.*not a date"),
        (lambda f: f.assign(cost=[None, *f["cost"][1:]]), "row 2.*empty"),
    ],
)
def test_refusals(edit, words):
    with pytest.raises(sojourn.InputError, match=words):
        read_log(saved(edit(events())))


@pytest.mark.parametrize(
    ("times", "hours"),
    [
        (["2024-03-31 01:00 CET", "2024-03-31 04:00 CEST"], 2),
        (["31.03.2024 01:00:00 MEZ", "31.03.2024 04:00:00 MESZ"], 2),
        (["Sun Mar 31 01:00:00 CET 2024", "Sun Mar 31 04:00:00 CEST 2024"], 2),
        (["2024-03-31 01:00:00 +0100 CET", "2024-03-31 04:00:00 +0200 CEST"], 2),
        (["3/10/2024 1:00 AM CST", "3/13/2024 1:00 PM CDT"], 83),
        (["2024-03-31 00:00 GMT", "2024-03-31 03:00 BST"], 2),
        (["2024-03-31 00:00 UTC", "2024-03-31T03:00:00Z"], 3),
        (["2024-03-31 01:00 IST", "2024-03-31 04:00 IST"], 3),
        (["2024-03-09 12:00 PT", "2024-03-10 12:00 PT"], 23),
        (["2024-03-30 12:00 Europe/Berlin", "2024-03-31 12:00 Europe/Berlin"], 23),
        (["30.03.2024 12.00", "31.03.2024 13.30"], 25.5),
        (["2024-03-30 12:00", "2024-03-30 24:00"], 12),
        (["1250:30", "1253:00"], 2.5),
    ],
)
def test_named_zones_and_hour_meters(times, hours):
    log = read_log(saved(events()[:2].assign(unit=0, time=times)), Reading(time_unit="hour"))
    assert log.stays.durations.a.tolist() == [hours] and log.time_unit == "hour"


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (["2024-03-31 01:00 IST", "2024-03-31 04:00 UTC"], "IST does not name one"),
        (["2024-03-31 01:00 CET", "2024-03-31 04:00"], "no time zone"),
        (["23:00", "01:00"], "has no date"),
        (["240331", "240401"], "a date or a number"),
        (["2024-11-03 00:30 ET", "2024-11-03 01:30 ET"], "row 3.*change of the clocks"),
        (["2024-03-30 12:00 Europe/Atlantis"] * 2, "unknown zone"),
    ],
)
def test_times_that_do_not_say_enough(times, words):
    with pytest.raises(sojourn.InputError, match=words):
        read_log(saved(events()[:2].assign(unit=0, time=times)))


DAYS = ["2024-03-30", "2024-03-31"]


@pytest.mark.parametrize(
    ("columns", "hours"),
    [
        ({"date": DAYS, "time": ["0800", "0930"]}, 25.5),
        ({"date": ["30.03.2024", "31.03.2024"], "time": ["8:00", "9:30"]}, 25.5),
        ({"Datum": ["20240330", "20240331"], "time": ["8:00 AM", "9:30 PM"]}, 37.5),
        ({"time": DAYS, "hour": ["08:00", "09:30"]}, 25.5),
        ({"time": [f"{day} 12:00" for day in DAYS], "tz": ["CET", "CEST"]}, 23),
        ({"date": DAYS, "time": "12:00", "UTC offset": [1, 2]}, 23),
        ({"date": DAYS, "time": "12:00", "zone": "Europe/Berlin"}, 23),
        ({"date": DAYS, "time": "12:00", "zone": ["north", "south"]}, 24),
        ({"date": DAYS, "time": [5170, 5185]}, 15),
    ],
)
def test_a_moment_in_several_columns(columns, hours):
    log = read_log(saved(events()[:2].assign(unit=0, **columns)), Reading(time_unit="hour"))
    assert log.stays.durations.a.tolist() == [hours]


def test_times_of_day_that_lost_their_zero_are_refused():
    with pytest.raises(sojourn.InputError, match="time of day"):
        read_log(saved(events()[:2].assign(unit=0, date=DAYS, time=[800, 930])))


def test_dates_are_not_offered_as_durations():
    frame = events()[:2].drop(columns="time").assign(next_state="up", start=DAYS, end=DAYS)
    with pytest.raises(sojourn.InputError, match="dates in 'start' and 'end' but no durations"):
        read_log(saved(frame))


def test_a_round_of_readings_is_not_one_units():
    frame = pd.DataFrame({"time": sorted(list(range(10)) * 5), "Fan": list("abcde") * 10})
    with pytest.raises(sojourn.InputError, match="'Fan' seems to tell units apart"):
        sojourn.fit(frame.assign(state="up", action="run", cost=1))


def test_mostly_empty_actions_are_named():
    frame = pd.DataFrame({"time": range(9), "action": [None, None, "swap"] * 3})
    with pytest.raises(sojourn.InputError, match="row 2: the action is empty"):
        sojourn.fit(frame.assign(state="up", cost=1))


def test_a_frame_gives_the_answer_of_its_file():
    assert sojourn.fit(events()).interval == sojourn.fit(saved(events())).interval


def test_the_fitted_table_keeps_its_unit(command):
    command("fit", saved(events()), "--time-unit", "hour", "--out", "fitted")
    assert command.json("solve", "fitted/model.csv")["time_unit"] == "hour"


def test_ditto_marks_lose_no_row_and_comments_are_counted():
    clean = read_log(saved(events().assign(note="")))
    header, *rows = Path("log.csv").read_text().splitlines()
    rows = [row + '"' * (place % 7 == 3) for place, row in enumerate(rows)]
    Path("log.csv").write_text("\n".join([header, "#" + rows[5], "# costs, in euros", *rows]))
    typed = read_log("log.csv")
    assert stays(typed) == stays(clean)
    assert typed.unused - clean.unused == {"commented out with #": 1}


@pytest.mark.parametrize("units", [["#1", "#2", "#3"], ["#1", "#2", "spare"], ["1.1", "1.10", "2"]])
def test_units_that_could_pass_for_comments_or_numbers(units):
    clean = read_log(saved(events()))
    assert stays(read_log(saved(events().assign(unit=units * 20)))) == stays(clean)


def test_a_pandas_export_whose_next_state_became_floats():
    frame = pd.DataFrame({"state": [1, 2, 1, 2, 1], "action": "go", "cost": 3})
    frame["next_state"], frame["days_taken"] = frame["state"].shift(-1), 2
    with pytest.raises(sojourn.InputError, match="days_taken"):
        sojourn.fit(saved(frame))
    fitted = sojourn.fit("log.csv", column={"duration": "days_taken"}, time_unit="day")
    assert (fitted.gain, fitted.log.states) == (1.5, ["1", "2"])
