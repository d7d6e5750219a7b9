"""CSV files as people type them: stray quotes, comments, cut numbers, other encodings and headings."""

import csv
import logging
import math
import random
import re
from pathlib import Path

import pytest

import sojourn
from sojourn.core.labels import natural_key
from sojourn.sheets.reader import read_sheet

HEADER = "state,action,next_state,duration,cost,cost_rate,note\n"
RUN, REPLACE, SERVICE = (
    "good,run,worn,30,0,1,",
    "worn,replace,good,2,3000,0,",
    "worn,service,good,2,40,0,",
)
GAIN = (30 + 40) / 32


def model_of(text, saved_as="utf-8", **keywords):
    Path("model.csv").write_bytes(text.encode(saved_as))
    return sojourn.SMDP.read("model.csv", **keywords)


def gain_of(text, **keywords):
    return sojourn.solve(model_of(text, **keywords)).gain


def table(*rows):
    return HEADER + "\n".join(rows) + "\n"


SAME = {
    "open quote": table(RUN, REPLACE + '"as in 2019', SERVICE),
    "open quote in the last row": table(RUN, REPLACE, SERVICE + '"as in 2019'),
    "open quote in a label": table(RUN, '"' + REPLACE, SERVICE),
    "open quote in a title": '"Pumps, 2024\n' + table(RUN, REPLACE, SERVICE),
    "open quote before a long note": table(RUN + '"new', REPLACE + '"one\ntwo"', SERVICE),
    **{
        f"ditto mark {mark}": table(RUN, REPLACE, SERVICE.replace("worn", mark))
        for mark in ('-"-', "’’", "-//-", "ditto", "Do.", '– " –')
    },
    "short rows": table("good,run,worn,30,0,1", "worn,service,good,2,40"),
    "ditto notes": table(RUN + "new", REPLACE + '"', SERVICE + '"'),
    "ditto state": table(RUN, REPLACE, '",service,good,2,40,0,'),
    "two dittos in a row": table(RUN, REPLACE, '",service,",2,40,0,'),
    "dittos side by side": table(RUN, REPLACE, 'worn,service,",",40,0,'),
    "ditto as Excel saves it": table(RUN, REPLACE, '"""",service,good,2,40,0,'),
    "note of several lines": table(RUN + '"a, b\n\nc, d, e, f, g, h, i"', REPLACE, SERVICE),
    "heading of two lines": table(RUN, REPLACE, SERVICE).replace("cost,", '"cost\n(€)",'),
    "commented row": table("#good,run,worn,300,0,1,", RUN, REPLACE, SERVICE),
    "commented row with a space": table(RUN, REPLACE, SERVICE, "# worn,pray,good,1,0,0,"),
    "commented state": table(RUN, "#good,idle,off,1,0,0,", "#off,wait,good,1,0,0,", SERVICE),
    "comment with commas": table("# a, b, c, d, e, f, g, h, i", RUN, "#euros, days", SERVICE),
    "comment with a quote": table('# see, "the manual', RUN, SERVICE),
    "commented header": "#state,action,next_state,cost\n" + table(RUN, SERVICE),
    "NumPy's header": "# " + table(RUN, SERVICE),
    "column switched off": table(RUN + "5", SERVICE + "5").replace("note", "# end_cost"),
    "labels with #": table(RUN, SERVICE).replace("good", "#1").replace("worn", "#2"),
    "one label with #": table(RUN, SERVICE).replace("good", "#new"),
    "separator after each row": table(RUN + ",", SERVICE + ","),
    "row of units": table("-,-,-,days,€,€/day,", RUN, SERVICE),
    "total": table(RUN, SERVICE, "Total,,,32,40,1,"),
    "padding and an end mark": table(RUN, SERVICE.replace("worn", "worn\0\0"), "\x1a"),
    "joined files": table(RUN) + "\ufeff" + table(SERVICE),
    "pandas' floats": table("1,run,2.0,30,0,1,", "2,service,1.0,2,40,0,"),
    "numbered parts": table(
        "1.1,run,1.10,30,0,1,", "1.10,2.1,1.1,2,90,0,", "1.10,2.10,1.1,2,40,0,"
    ),
}


@pytest.mark.parametrize("case", SAME)
def test_the_clean_files_answer(case):
    model = model_of(SAME[case])
    assert sojourn.solve(model).gain == pytest.approx(GAIN)
    assert len(model.states) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table(RUN, "worn,service,good,2,1,200,,"), "row 3: 1,200 may be one number"),
        (table("good,run,worn,30,1,500,,", "worn,service,good,2,1,200,,"), "row 2: 1,500"),
        (table(RUN, "worn,service,good,2,40,5,,"), "row 3: .* may be one number"),
        (table(RUN, "worn,service,good,2,3,000"), "row 3: 3,000"),
        (table("good,run,worn,30,0,1,200", SERVICE), "row 2: 1,200"),
        (table(RUN + '"one', "two", SERVICE), "row 2 has a quote"),
        (table('",run,worn,30,0,1,', SERVICE), "row 2: state is a lone quote"),
        (table(RUN, SERVICE, "#old,run,good,1,0,0,"), "row 4 starts with #"),
        (table(RUN, REPLACE, SERVICE.replace("worn", "#REF!")), "row 4: state is .* #REF!"),
        (table(RUN, REPLACE, SERVICE.replace("worn", "Worn")), "row 4: the state 'Worn'"),
        (table(RUN, SERVICE.replace(",2,", ",2:30,")), "row 3.*--time-unit"),
        (table(RUN, SERVICE).replace("duration", "days_taken"), "--column duration=days_taken"),
        (table(RUN, SERVICE).replace("duration", "Dauer"), "--column duration=Dauer"),
        (table(",,,hours,€,€/day,", RUN, SERVICE), "different units"),
        (table(RUN, REPLACE, '",fix,good,2', '",mend,good,2'), "row 4 has a quote"),
        (table(RUN, REPLACE + '"as in 2019', SERVICE + 'pipe 3"'), "row 3 has a quote that closes"),
        (table(RUN, REPLACE + '"was:', SERVICE + 'old"'), "row 3 has a quote that closes"),
        (table("good,run,worn,30,0", "worn,new,good,2,1,200"), "row 3: 1,200"),
        (table("good,run,worn,1,200,100", "worn,new,good,2,50"), "row 2: 1,200"),
        (table("good,run,worn,30,$0,$1,", "worn,new,good,2,$1,200,"), r"row 3: \$1,200"),
        (table("good,run,worn,30,$5,,", "worn,new,good,2,5 EUR,,"), "units of money"),
        ("", "empty"),
    ],
)
def test_what_is_ambiguous_is_named(text, words):
    with pytest.raises(sojourn.InputError, match=words):
        model_of(text)


def test_well_formed_files_are_read_as_the_csv_module_wrote_them():
    rng = random.Random(0)
    for _ in range(60):
        order = rng.sample(range(4), 4)
        words = ["".join(rng.choices('ab,;"\n ', k=rng.randrange(7))) for _ in range(40)]
        rows = [[f"s{i}", f"a{word}z", f"n{word}", str(i)] for i, word in enumerate(words)]
        with Path("any.csv").open("w", newline="") as file:
            quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
            csv.writer(file, delimiter=rng.choice(",;\t"), quoting=quoting).writerows(
                [row[k] for k in order] for row in [["state", "action", "note", "cost"], *rows]
            )
        sheet = read_sheet("any.csv", ("state", "action", "cost"))
        assert sheet["action"].cells() == [row[1] for row in rows]
        assert sheet["cost"].cells() == [row[3] for row in rows]


def test_no_row_is_lost_to_stray_quotes_in_a_long_file():
    rng = random.Random(1)
    notes = rng.choices(["ok", '"', '"see', '3"', '"a\nb"'], [300, 9, 3, 3, 3], k=20_000)
    rows = [f"s{i},go,s0,1,{i},0,{note}" for i, note in enumerate(notes)]
    with pytest.raises(sojourn.InputError, match="quote that closes on a later line"):
        model_of(table(*rows))
    for stray in ('"', '"see'):  # neither can close the other
        alike = (row if "a\n" in row else re.sub(r'[^,]*"[^,]*$', stray, row) for row in rows)
        assert model_of(table(*alike)).rows.stays.cost.tolist() == list(range(20_000))


def test_a_row_number_is_no_duration():
    assert gain_of("id,state,action,next_state,cost\n7,a,go,a,3\n") == 3


def test_numbered_parts_are_not_decimals():
    parts = [f"1.{k}" for k in range(1, 11)]
    rows = (f"{part},go,1.1,1,1,0," for part in parts)
    assert model_of(table(*rows)).states == parts
    assert model_of(table("007,go,7,1,1,0,", "7,go,007,1,1,0,")).states == ["007", "7"]


def test_a_state_is_found_by_its_number():
    model = model_of(table("1,run,2.0,30,0,1,"))
    assert sojourn.solve(model, terminal=2).score == 30
    with pytest.raises(sojourn.InputError, match="no state"):
        model_of(table("1,run,1.10,30,0,1,")).find("1.1")


def test_labels_sort_by_their_numbers():
    for labels in (
        ["-10", "-2", "-0.5", "0", "1.0", "1.02", "1.1", "10"],
        ["P-2", "P-10"],
        ["0-25k", "25-50k", "100-125k"],
        ["1.2.9", "1.2.10"],
    ):
        assert sorted(set(labels), key=natural_key) == labels


@pytest.mark.parametrize(
    ("state", "saved_as", "encoding"),
    [
        ("5 €", "utf-8", None),
        ("ñ", "utf-8", None),
        ("λ", "utf-16", None),
        ("износ", "cp1251", "cp1251"),
        ("磨损", "gbk", "GBK"),
        ("износ", "utf-8-sig", "cp1251"),
        ("λ", "utf-16-le", "utf-16-le"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_encodings(state, saved_as, encoding):
    model = model_of(table(RUN, SERVICE).replace("worn", state), saved_as, encoding=encoding)
    assert (model.states, model.notes) == (["good", state], ())


def test_a_file_that_is_not_unicode_is_said_to_be_so():
    with pytest.warns(UnicodeWarning, match="Windows-1252"):
        model = model_of(table(RUN, SERVICE).replace("worn", "jäässä"), "cp1252")
    assert model.states[1] == "jäässä" and "Windows-1252" in model.notes[0]
    for saved_as, encoding in (("shift_jis", None), ("shift_jis", "utf-8")):
        with pytest.raises(sojourn.InputError, match="--encoding"):
            model_of(table(RUN + "摩耗、", SERVICE), saved_as, encoding=encoding)


def test_what_is_not_text_is_refused_in_one_message(capsys, monkeypatch):
    monkeypatch.setattr(
        logging.getLogger("bs4"), "propagate", False
    )  # pytest's handler would hide it
    for saved_as, words in (
        ("utf-16-le", "utf-16-le"),
        ("utf-16-be", "utf-16-be"),
        ("cp850", "--encoding"),
    ):
        with pytest.raises(sojourn.InputError, match=words):
            model_of(table(RUN + "müde", SERVICE), saved_as)
    assert not capsys.readouterr().err


def test_a_users_own_headings():
    text = "From,Do,To,time,cost,Cost (USD),parts cost\ngood,run,worn,30,1,30,2\nworn,fix,good,2,1,40,2\n"
    column = {"state": "from", "action": "Do", "next state": "To", "duration": "time"}
    assert gain_of(text, column=column | {"cost": "Cost (USD)"}) == pytest.approx(GAIN)
    for wrong, words in (
        ({"cost": "Cost (USD)", "end_cost": "part cost"}, "Did you mean 'parts cost'"),
        ({"cost": "Cost (USD)", "durration": "time"}, "Did you mean 'duration'"),
        ({"cost": "time"}, "both"),
        ({"state": "Frm"}, "Did you mean 'From'"),
    ):
        with pytest.raises(sojourn.InputError, match=words):
            gain_of(text, column=column | wrong)


@pytest.mark.parametrize(
    ("heading", "cell", "unit", "duration"),
    [
        ("duration", "36:30", "hours", 36.5),
        ("duration", "0:01:30.5", "second", 90.5),
        ("duration (h:mm)", "2:30", "minute", 150),
        ("duration (mm:ss)", "2:30", "minute", 2.5),
        ("duration [h]", "2:30", None, 2.5),
        ("duration", "1 days 06:00:00", "day", 1.25),
        ("duration", '"1 day, 6:00:00"', "hour", 30),
        ("duration", "1h 30min", "minute", 90),
        ("duration", "P1DT6H30M", "hour", 30.5),
        ("duration", "3 shifts", "shift", 3),
    ],
)
def test_durations_with_their_own_unit(heading, cell, unit, duration):
    text = f"state,action,next_state,{heading},cost\na,go,a,{cell},1\n"
    assert gain_of(text, time_unit=unit) == pytest.approx(1 / duration)


@pytest.mark.parametrize(("unit", "year"), [("day", 365.25), ("month", 12), ("year", 1)])
def test_a_yearly_rate_discounts_by_its_factor_each_year(unit, year):
    model = model_of(table(f"a,pay,a,{year},1,0,"), time_unit=unit)
    solution = sojourn.solve(model, discount_rate="8%/year")
    assert solution.score == pytest.approx(1 / (1 - 1 / 1.08))
    assert solution.criterion.rate == pytest.approx(math.log(1.08) / year)
