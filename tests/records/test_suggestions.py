"""A file of the wrong form is told which command would read it."""

from pathlib import Path

import pandas as pd
import pytest

from sojourn.core.errors import InputError
from sojourn.core.reading import AS_IT_IS, Reading
from sojourn.records.forms import LIVES, LOG, WORK_ORDERS, read_records

ORDERS = """Plant 3 export of all closed jobs for the north site

Order;Asset Type;Equipment No;Raised;Closed;{};Cost Centre;Spend $
1;pump;P1;2024-01-02;2024-01-03;Breakdown;410;900,5
2;fan;P2;2024-02-02;2024-02-03;Planned swap;410;100
3;pump;P1;2024-03-02;2024-03-03;Planned inspection;410;5
"""
ORDERS_COMMAND = (
    'sojourn replacement x.csv --column "unit=Equipment No" --column time=Closed --column type={} '
    "--column 'cost=Spend $' --failure Breakdown --planned \"Planned swap\"\n"
)


def refusal(text, forms, reading=AS_IT_IS):
    Path("x.csv").write_text(text)
    with pytest.raises(InputError) as error:
        read_records("x.csv", forms, reading)
    return f"{error.value}\n"


@pytest.mark.parametrize("heading", ["Category", "Action"])
@pytest.mark.parametrize("forms", [[LOG], [LIVES, WORK_ORDERS]])
def test_a_work_type_is_never_offered_as_the_action(heading, forms):
    said = refusal(ORDERS.format(heading).replace("Asset Type", "Condition"), forms)
    assert ORDERS_COMMAND.format(heading) in said and "action=" not in said


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (
            "time,event,entry\n34.3,1.0,34\n45,0.0,0\n",
            "replacement x.csv --column age=time --column failed=event --column entry_age=entry --",
        ),
        ("Hours,Status\n5,F\n7,S\n", "replacement x.csv --column age=Hours --column failed=Status"),
        (
            "Hours at start,Hours run,F/S\n0,5,F\n3,7,S\n",
            'replacement x.csv --column "age=Hours run" --column failed=F/S --column "entry_age=Hours at',
        ),
        (
            "stamp,host,status\n2024-01-02,a,up\n2024-02-02,a,down\n",
            "replacement x.csv --column unit=host --column time=stamp --column type=status "
            "--failure down --installed up",
        ),
        (
            "Asset,Done,Type,Total plan.costs,Total act.costs\na,2024-01-02,CM,5,7\n",
            'replacement x.csv --column unit=Asset --column time=Done --column "cost=Total act.costs"',
        ),
        ("unit,time,state,action,cost\nA,0,up,run,1\n", "fit x.csv\n"),
        (
            "Day,Condition,Decision,Cost\n0,good,run,0\n4,worn,service,9\n",
            "fit x.csv --column state=Condition --column action=Decision --column time=Day\n",
        ),
    ],
)
def test_the_columns_are_guessed(text, line):
    assert f"  sojourn {line}" in refusal(text, [WORK_ORDERS])


def test_a_column_of_censoring_is_not_taken_for_failures():
    assert "failed=censored" not in refusal("hours,censored\n5,0\n7,1\n", [LIVES])


def test_a_misspelt_heading_is_named():
    said = refusal(
        ORDERS.format("Type"), [LIVES, WORK_ORDERS], Reading(column={"unit": "Equipmnt"})
    )
    assert "'Equipmnt'" in said and "Did you mean 'Equipment No'" in said


def test_a_data_frame_is_told_the_call():
    with pytest.raises(InputError, match=r"sojourn.replacement\(frame, column={'age': 'Life'}"):
        read_records(pd.DataFrame({"Life": [3.5, 4], "failed": [True, False]}), [LOG], AS_IT_IS)


def test_solve_sends_records_elsewhere_but_not_a_model(command):
    Path("x.csv").write_text(ORDERS.format("Category"))
    assert ORDERS_COMMAND.format("Category") in command.refusal("solve", "x.csv")
    Path("x.csv").write_text("state,action,to,time,cost\nup,run,failed,3,0\nfailed,fix,up,1,9\n")
    assert "--column next_state=HEADING" in command.refusal("solve", "x.csv")


@pytest.mark.parametrize("name", ["fit", "replacement"])
def test_a_model_is_sent_to_solve(command, name):
    Path("x.csv").write_text("state,action,next_state,probability,cost\nup,run,up,1,3\n")
    assert "  sojourn solve x.csv\n" in command.refusal(name, "x.csv")


def test_a_further_heading_may_be_one_that_is_read_already():
    frame = pd.DataFrame({"Life": [1, 2], "failed": [1, 0], "Make": ["A", '"'], "Tag": ["x", "y"]})
    reading = Reading(column={"age": "Life", "unit": "Tag"})
    _, sheet = read_records(frame, [WORK_ORDERS, LIVES], reading, also=["make", "Tag"])
    assert sheet["make"].cells() == ["A", "A"]
    assert sheet["Tag"].cells() == sheet["unit"].cells() == ["x", "y"]
