"""`vary`, on a repair whose costs per unit time are (12 + 4 x) / 12 if slow, and (30 + 2 x) / 10 if fast."""

from pathlib import Path

import pytest

import sojourn
from sojourn import SMDP, InputError, Outcome


def repair(downtime=2.0, fast_days: int = 2):
    table = {
        "up": {"run": Outcome("broken", duration=8)},
        "broken": {
            name: Outcome(
                "up", duration=days, cost=cost, cost_rate=downtime, measure_rates={"down": 1}
            )
            for name, days, cost in (("slow", 4, 12), ("fast", fast_days, 30))
        },
    }
    return SMDP.from_function(lambda s, a: table[s][a], actions=table.get, start=["up"])


def test_the_optimum_the_loss_of_today_s_policy_and_the_switch():
    varied = sojourn.solve(repair, vary={"downtime": [30, 3, 60]}).vary
    assert varied.today == 2 and [each.value for each in varied.points] == [2, 3, 30, 60]
    assert [each.score for each in varied.points] == pytest.approx([20 / 12, 2, 9, 15])
    assert [each.loss for each in varied.points] == pytest.approx([0, 0, 2, 6])
    assert varied.points[2].measures == {"down": pytest.approx(0.2)}
    (switch,) = varied.switches
    assert switch.between == pytest.approx((15, 15), rel=1e-5)
    assert switch.what == "broken: slow → fast"


def test_a_switch_at_one_of_the_values_is_not_missed():
    def lease(price=1.0):
        return SMDP.from_function(
            lambda _, a: Outcome(0, cost=price if a == "rent" else 2),
            actions=["own", "rent"],
            start=[0],
        )

    (switch,) = sojourn.solve(lease, vary="price=1,2,4").vary.switches
    assert switch.where == "2" and switch.what == "0: rent → own"


def test_a_whole_argument_is_kept_whole_and_a_practice_is_what_is_kept():
    asked = {"arguments": {"downtime": 10}, "practice": {"broken": "fast"}}
    varied = sojourn.solve(repair, vary="fast_days=0,4", **asked).vary
    assert varied.switches[0].between == (0, 1) and varied.points[2].kept_score == pytest.approx(
        70 / 12
    )


def test_limits_and_horizons_are_kept_at_each_value():
    limited = sojourn.solve(repair, vary={"fast_days": [2, 3]}, subject_to="down<=0.25").vary
    assert limited.points[0].measures["down"] == pytest.approx(0.25)
    looser = sojourn.solve(repair, vary={"fast_days": [1]}, subject_to="down<=0.25").vary
    tighter = sojourn.solve(
        repair, vary={"fast_days": [2]}, arguments={"fast_days": 1}, subject_to="down<=0.25"
    ).vary
    assert looser.points[0].loss > 0 and tighter.points[1].loss is None and tighter.points[1].breaks
    assert "no policy meets" in limited.points[1].problem
    _, point = sojourn.solve(repair, vary={"downtime": [30]}, horizon=12).vary.points
    assert (point.score, point.kept_score) == pytest.approx((90, 132))


def test_the_command_saves_what_its_page_shows(command):
    Path("m.py").write_text(Path(__file__).read_text())
    printed = command("solve", "m.py:repair", "--vary", "downtime=3,30", "--out", "v").out
    assert "broken: slow → fast" in printed and Path("v/vary.png").exists()
    assert "2 (22.2%)" in sojourn.write_report("v").read_text()


@pytest.mark.parametrize(
    ("model", "vary", "words"),
    [
        (repair, "downtim=1,2", "Did you mean 'downtime'"),
        (repair, "fast_days=1.5", "whole numbers"),
        (repair, "downtime=10..40", "commas between"),
        (repair, "downtime", "one name and"),
        (repair(), "downtime=1", "no arguments to vary"),
    ],
)
def test_what_cannot_be_varied_is_refused(model, vary, words):
    with pytest.raises(InputError, match=words):
        sojourn.solve(model, vary=vary)
