"""A table saved in any usual way gives the clean file's answer."""

from pathlib import Path

import openpyxl
import pytest

import sojourn

ROWS = [
    ["state", "action", "next_state", "probability", "duration", "cost"],
    ["prêt", "run", "prêt", "0.75", "erlang(k=2, mean=1.5)", "0"],
    ["prêt", "run", "down", "0.25", "0.5", "1200.5"],
    ["down", "fix", "prêt", "1", "2", "10"],
]
GAIN = (0.25 * 1200.5 + 0.25 * 10) / (0.75 * 1.5 + 0.25 * 0.5 + 0.25 * 2)


def joined(separator=";", rows=ROWS, end="\n"):
    return end.join(separator.join(row) for row in rows) + end


def gain_of(text, encoding="utf-8"):
    Path("model.csv").write_bytes(text.encode(encoding))
    return sojourn.solve(sojourn.SMDP.read("model.csv")).gain


SPELLINGS = {
    "commas, law unquoted": joined(","),
    "tabs": joined("\t"),
    "bars and spaces": joined(" | "),
    "carriage returns": joined(end="\r"),
    "titles and empty rows": "sep=;\nPump, state of the art;;\n\n" + joined(end="\r\n;;;;;\r\n"),
    "headings": joined().replace("next_state", " Next State").replace("cost", "COST (€)"),
    "other order": joined(rows=[row[::-1] for row in ROWS]),
    "extra columns": joined(
        rows=[["id", *ROWS[0], "cost notes"]] + [["7", *row, "ok"] for row in ROWS[1:]]
    ),
    "decimal commas": joined().replace(".", ","),
    "thousands": joined().replace("1200.5", "$1,200.50"),
    "German thousands": joined().replace(".", ",").replace("1200,5", "1.200,5"),
    "fractions and percentages": joined().replace("0.75", "3/4").replace("0.25", "25 %"),
    "repeated header": joined(rows=[*ROWS[:2], ROWS[0], *ROWS[2:], ["# the end"]]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(spelling):
    assert gain_of(SPELLINGS[spelling]) == pytest.approx(GAIN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.filterwarnings("ignore:.*Windows-1252")
def test_encodings(encoding):
    assert gain_of(joined(), encoding) == pytest.approx(GAIN)
    assert sojourn.SMDP.read("model.csv").states[0] == "prêt"


def test_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("model")
    sheet.append(["Title"])
    for row in ROWS:
        sheet.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    book.save("model.xlsx")
    assert sojourn.solve(sojourn.SMDP.read("model.xlsx")).gain == pytest.approx(GAIN)
    book.copy_worksheet(sheet)
    book.save("model.xlsx")
    with pytest.raises(sojourn.InputError, match="each hold a table"):
        sojourn.SMDP.read("model.xlsx")


@pytest.mark.parametrize("heading", ["cots_rate", "end cots", "holding cost", "Costs", "penalty"])
def test_a_misspelt_column_never_drops_a_cost(heading):
    with pytest.raises(sojourn.InputError, match=heading):
        gain_of(joined(rows=[[*ROWS[0], heading]] + [[*row, "3"] for row in ROWS[1:]]))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("duration", "durration", "Did you mean 'duration'"),
        ("duration", "hours", "Did you mean 'duration'"),
        ("cost", "cost (per day)", "cost_rate"),
        ("duration;cost", "duration [h];cost_rate ($/day)", "different units"),
        ("next_state", "nxt_state", "next_state"),
        ("duration", "reward", "both cost and reward"),
        ("duration", "Cost", "two cost columns"),
        ("1200.5", "", "row 3: cost left empty"),
        ("1200.5", "lots", "row 3, column cost: 'lots'"),
        ("1200.5", "12;5", "row 3 has 7 cells"),
        (";2;", ";-2;", "row 4, column duration"),
        ("k=2, mean=1.5", "2, 1.5", r"erlang\(k=…, mean=…\)"),
        ("erlang", "erlung", "Did you mean 'erlang'"),
        ("0.25", "0.2", "sum to 0.95"),
        ("down;fix", ";fix", "row 4: state is empty"),
    ],
)
def test_faults_are_named(old, new, words):
    with pytest.raises(sojourn.InputError, match=words):
        gain_of(joined().replace(old, new))


def test_a_number_with_two_readings_needs_evidence():
    table = "state;action;next_state;duration;cost\na;go;a;{};1.200\n"
    assert gain_of(table.format("0,5")) == 2400
    assert gain_of(table.format("0.5")) == 2.4
    with pytest.raises(sojourn.InputError, match="ambiguous"):
        gain_of(table.format("1"))


@pytest.mark.parametrize(
    ("third", "accepted"), [("0.33", True), ("0.3334", False), ("0.3", False), ("0.333", True)]
)
def test_only_a_miss_within_rounding_is_rescaled(third, accepted):
    table = "state,action,next_state,probability,cost\n" + "".join(
        f"a,go,a,{third},{c}\n" for c in (1, 2, 3)
    )
    if accepted:
        assert gain_of(table) == pytest.approx(2)
    else:
        with pytest.raises(sojourn.InputError, match="sum to"):
            gain_of(table)


def test_a_label_spelt_two_ways_does_not_split_its_events():
    with pytest.raises(sojourn.InputError, match="row 3: the action 'Run'"):
        gain_of("state,action,next_state,rate,cost\na,run,a,1,1\na,Run,a,1,5\n")


def test_a_misspelt_column_that_is_mostly_dashes():
    with pytest.raises(sojourn.InputError, match="cost_rte"):
        gain_of("state,action,next_state,cost,cost_rte\na,go,b,1,-\nb,go,c,1,n/a\nc,go,a,1,5\n")


def test_an_events_cost_is_paid_when_it_happens():
    Path("rates.csv").write_text(
        "state,action,next_state,rate,cost,cost_rate\na,go,a,2,5,1\na,go,a,3,0,\n"
    )
    solution = sojourn.solve(sojourn.SMDP.read("rates.csv"), discount_rate=0.1)
    assert solution.values["a"] == pytest.approx((2 * 5 + 1) / 0.1)
