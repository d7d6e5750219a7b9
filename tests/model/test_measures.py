"""Units, multipliers and prices, in headings and in cells."""

from pathlib import Path

import pytest

import sojourn


def solved(headings, first="10;100", second="2;1200", **keywords):
    text = f"state;action;next_state;{headings}\nup;run;down;{first}\ndown;fix;up;{second}\n"
    Path("model.csv").write_text(text, "utf-8")
    return sojourn.solve(sojourn.SMDP.read("model.csv", **keywords))


@pytest.mark.parametrize(
    ("price", "cost"),
    [
        *((text, 1200) for text in ("1.200,-", "1200,-", "€ 1.200,-", "1.200,–", "1'200.-")),
        ("1200 EUR", 1200),
        ("1.200,00-", -1200),
        ("1200-", -1200),
    ],
)
def test_prices(price, cost):
    assert solved("duration;cost", second=f"2;{price}").gain == pytest.approx((100 + cost) / 12)


def test_a_price_in_whole_units_shows_the_decimal_mark():
    assert solved("duration;cost", "10;100,-", "2;1.200").gain == pytest.approx(1300 / 12)


@pytest.mark.parametrize(
    ("headings", "unit"),
    [
        ("duration (Std);cost_rate (€/h)", "hour"),
        ("duration (years);cost_rate (k$ p.a.)", "year"),
        ("duration (mean);cost_rate (2024 USD per day)", "day"),
        ("duration (days);cost_rate (per unit time)", "day"),
        ("duration (days);cost_rate ($/machine/24 h)", "day"),
        ("duration (miles);cost_rate ($/mile)", None),
        ("duration (1000 h);cost_rate (per 1,000 hours)", "thousand hours"),
        ("duration (8 h);cost_rate", "period of 8 hours"),
        ("rate (per million hours);cost", "million hours"),
        ("rate (1e-6/h);cost_rate (per 10^6 h)", "million hours"),
        ("rate (FIT);cost", "billion hours"),
        ("duration (yrs, 95%);cost_rate (per y)", "year"),
        ("rate (1/h);cost_rate (hourly)", "hour"),
    ],
)
def test_headings_that_agree_name_the_unit(headings, unit):
    assert solved(headings).model.time_unit == unit
    assert solved(headings, time_unit=unit).gain == solved(headings).gain


@pytest.mark.parametrize(
    ("headings", "keywords"),
    [
        ("rate (per 1e6 h);cost_rate (per h)", {}),
        ("rate (%/year);cost_rate (per year)", {}),
        ("duration (h);cost_rate (per 1000 h)", {}),
        ("duration (1000 h);cost", {"time_unit": "hour"}),
        ("duration (days);cost_rate (annual)", {}),
        ("duration (days);cost_rate (p.a.)", {}),
        ("duration (days);cost_rate (hourly)", {}),
        ("duration (days);EUR/h", {"column": {"cost_rate": "EUR/h"}}),
        ("duration (days);hourly_cost", {"column": {"cost_rate": "hourly_cost"}}),
        ("duration (Std);cost_rate (€/Tag)", {}),
        ("duration (tunti);cost_rate (€/vuosi)", {}),
        ("cost (k$);cost_rate ($/day)", {}),
        ("cost (EUR);cost_rate ($/day)", {}),
    ],
)
def test_headings_that_differ_are_refused(headings, keywords):
    with pytest.raises(sojourn.InputError, match="different units"):
        solved(headings, **keywords)


def test_a_yearly_amount_is_a_lump_only_where_each_stay_lasts_one():
    assert solved("id;cost (annual)").gain == 650
    with pytest.raises(sojourn.InputError, match="cost_rate"):
        solved("duration;cost (annual)")


@pytest.mark.parametrize("certain", ["100", "1", "100%"])
def test_probabilities_headed_as_percentages(certain):
    assert solved("probability (%);cost", f"{certain};100", f"{certain};1200").gain == 650


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("took", "P10D"),
        *((text, "10") for text in ("# days", "# of days", "days_no", "cycles_no", "")),
    ],
)
def test_what_may_be_the_durations_is_never_passed_over(heading, cell):
    with pytest.raises(sojourn.InputError, match="each stay would last 1"):
        solved(f"{heading};cost", f"{cell};100", f"{cell};1200")


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("## days", "10"),
        ("#took", "10"),
        ("asset_no", "7"),
        ("note", "2 days"),
        ("date", "2024-01-31"),
    ],
)
def test_what_is_no_duration_is(heading, cell):
    assert solved(f"{heading};cost", f"{cell};100", f"{cell};1200").gain == 650


@pytest.mark.parametrize(
    ("text", "gain"),
    [
        ("state,action,next_state,duration,cost\nup,run,down,10,100,\ndown,fix,up,2,500,", 50),
        ("state,action,next_state,cost\nUp,run,down,1\nup,run,down,2\ndown,fix,up,4", 3),
        (",state,action,next_state,cost\n0,up,run,down,2\n5,down,fix,up,4", 3),
    ],
)
def test_odd_files_with_only_one_reading(text, gain):
    Path("model.csv").write_text(text)
    assert sojourn.solve(sojourn.SMDP.read("model.csv")).gain == pytest.approx(gain)
