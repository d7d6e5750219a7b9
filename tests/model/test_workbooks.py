"""Workbooks as people lay them out."""

import zipfile
from datetime import timedelta
from pathlib import Path

import openpyxl
import pytest

import sojourn

GAIN = (30 + 1200) / 32


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    sheet.append(["state", "action", "next_state", "duration", "cost", "cost_rate", "note"])
    sheet.append(["good", "run", "worn", 30, 0, 1])
    sheet.append(["worn", "replace", "good", 1, 1200, 90])
    sheet.append(["worn", "service", "good", 2, 1200, 0])
    return sheet


def gain_of(sheet, *edits, **keywords):
    """`edits` are replacements in the XML, for what openpyxl does not write."""
    sheet.parent.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("model.xlsx", "w") as edited:
        for name in plain.namelist():
            content = plain.read(name).replace(b" />", b"/>").replace(b"<v></v>", b"<v/>")
            for old, new in edits:
                content = content.replace(old, new)
            edited.writestr(name, content)
    return sojourn.solve(sojourn.SMDP.read("model.xlsx", **keywords)).gain


def test_a_merged_cell_holds_for_each_of_its_rows(sheet):
    for cells in ("A3:A4", "E3:E4", "G2:H4"):
        sheet.merge_cells(cells)
    assert gain_of(sheet) == pytest.approx(GAIN)


def test_a_header_of_two_rows(sheet):
    sheet.insert_rows(1)
    for column in "ABCD":
        sheet[f"{column}1"] = sheet[f"{column}2"].value
        sheet.merge_cells(f"{column}1:{column}2")
    sheet["E1"] = "Amounts"
    sheet.merge_cells("E1:F1")
    assert gain_of(sheet) == pytest.approx(GAIN)


def test_a_cell_merged_across_amounts_is_refused(sheet):
    sheet.merge_cells("E4:F4")
    with pytest.raises(sojourn.InputError, match="row 4: cost_rate is merged"):
        gain_of(sheet)


def test_a_merged_cost_in_a_log_may_be_a_total(sheet):
    sheet.merge_cells("E3:E4")
    sheet.parent.save("log.xlsx")
    with pytest.raises(sojourn.InputError, match="row 4: cost is merged"):
        sojourn.fit("log.xlsx")


def test_formulas_count_once_calculated(sheet):
    sheet["E4"], sheet["G2"] = "=400*3", "=1+1"
    for edits in ([], [(b"3</f><v/>", b"3</f><v>0</v>")]):  # as openpyxl and XlsxWriter leave them
        with pytest.raises(sojourn.InputError, match="row 4: cost is a formula"):
            gain_of(sheet, *edits)
    assert gain_of(sheet, (b"3</f><v/>", b"3</f><v>1200</v>")) == pytest.approx(GAIN)
    calculated = (b"3</f><v/>", b"3</f><v>0</v>"), (b'fullCalcOnLoad="1"', b"")
    assert gain_of(sheet, *calculated) == pytest.approx(30 / 32)


def test_text_with_two_readings_is_settled_by_other_text_alone(sheet):
    sheet["D2"], sheet["E4"] = 30.125, "1.200"
    with pytest.raises(sojourn.InputError, match=r"'1\.200' is ambiguous"):
        gain_of(sheet)
    sheet["E3"] = "1.240,50"
    assert gain_of(sheet) == pytest.approx(1230.125 / 32.125)
    sheet["E3"] = "1240.50"
    assert gain_of(sheet) == pytest.approx(31.325 / 32.125)


@pytest.mark.parametrize("shown", ["[h]:mm", "h:mm", "[mm]:ss"])
def test_clock_durations(sheet, shown):
    for (cell,) in sheet["D2:D4"]:
        cell.value, cell.number_format = timedelta(hours=cell.value), shown
    assert gain_of(sheet, time_unit="hour") == pytest.approx(GAIN)
    with pytest.raises(sojourn.InputError, match="--time-unit"):
        gain_of(sheet)


def test_a_hidden_sheet_is_no_second_table(sheet):
    old = sheet.parent.copy_worksheet(sheet)
    old["E4"], old.sheet_state = 5, "hidden"
    assert gain_of(sheet) == pytest.approx(GAIN)


def test_a_hidden_sheet_is_read_if_no_other_begins_a_table(sheet):
    sheet.sheet_state, front = "hidden", sheet.parent.create_sheet("Dashboard")
    sheet.parent.active = front
    assert gain_of(sheet) == pytest.approx(GAIN)
    front.append(["state", "action", "nxt_state"])
    with pytest.raises(sojourn.InputError, match="nxt_state"):
        gain_of(sheet)


def test_captions_merged_across_the_labels(sheet):
    sheet.insert_rows(3)
    for row, caption in ((3, "Worn states"), (7, "Source: CMMS 2024")):
        sheet[f"A{row}"] = caption
        sheet.merge_cells(f"A{row}:E{row}")
    assert gain_of(sheet) == pytest.approx(GAIN)


def test_formulas_may_be_the_durations(sheet):
    sheet["D1"] = "took"
    for (cell,) in sheet["D2:D4"]:
        cell.value = f"={cell.value}"
    with pytest.raises(sojourn.InputError, match="duration=took"):
        gain_of(sheet)


def test_a_workbook_named_csv(sheet):
    sheet.parent.save("model.csv")
    assert sojourn.solve(sojourn.SMDP.read("model.csv")).gain == pytest.approx(GAIN)


def test_a_stray_cell_in_the_far_corner(sheet):
    sheet["XFD20000"] = " "
    assert gain_of(sheet) == pytest.approx(GAIN)


def test_a_damaged_workbook_is_refused(sheet):
    with pytest.raises(sojourn.InputError, match="cut off"):
        gain_of(sheet, (b"</sheetData>", b""))
    whole = Path("plain.xlsx").read_bytes()
    for damaged in (whole[:0], whole[:-30], whole[:2000] + bytes(400) + whole[2400:]):
        Path("model.xlsx").write_bytes(damaged)
        with pytest.raises(sojourn.InputError, match="cut off"):
            sojourn.SMDP.read("model.xlsx")
