"""The flags for reading files, and users' text on its way to the terminal."""

import io
import sys
from pathlib import Path

import pytest

import sojourn
from truth import CASES

TABLE = (
    "state,action,next_state,days_taken,cost\nновый,работа,износ,30,0\nизнос,ремонт,новый,10,3\n"
)
FLAGS = "--encoding", "cp1251", "--column", "duration=days_taken", "--time-unit", "days"


def test_the_flags_serve_solve_evaluate_and_fit(command):
    Path("model.csv").write_bytes(TABLE.encode("cp1251"))
    assert "a cost of 0.075 a day" in command("solve", "model.csv", *FLAGS, "--out", "best").out
    assert "a cost of 0.075 a day" in command("fit", "model.csv", *FLAGS).out
    Path("mine.csv").write_bytes("state,decision\nизнос,ремонт\n".encode("cp1251"))
    for policy in (["best/policy.csv"], ["mine.csv", "--column", "action=decision"]):
        priced = command.json("evaluate", "model.csv", *FLAGS, "--policy", *policy)
        assert (priced["gain"], priced["time_unit"]) == (pytest.approx(0.075), "day")
    yearly = command.json("solve", "model.csv", *FLAGS, "--discount-rate", "8%/year")
    factor = 1.08 ** (-10 / 365.25)
    assert yearly["score"] == pytest.approx(3 * factor**3 / (1 - factor**4))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--discount-rate 8%/year", "--time-unit"),
        ("--discount-rate 8%/year --time-unit mile", "'mile'"),
        ("--discount-rate 8%", "8%/year"),
        ("--discount-rate 8%/decade --time-unit day", "period"),
        ("--discount-rate lots", "'lots'"),
        ("--encoding klingon", "no encoding"),
        ("--column duration", "NAME=HEADING"),
        ("--column state=status", "no column 'status'"),
    ],
)
def test_flags_that_cannot_be_used(command, flags, cause):
    Path("model.csv").write_text("state,action,next_state,cost\na,go,a,1\n")
    assert cause in command.refusal("solve", "model.csv", *flags.split())


def test_windows_1252_is_said_once_and_spoils_no_json(command):
    text = "state,action,next_state,cost\nhyvä,käytä,hyvä,1\n"
    Path("model.csv").write_bytes(text.encode("cp1252"))
    assert "".join(command("solve", "model.csv")).count("not Unicode") == 1
    assert "not Unicode" in command.json("solve", "model.csv")["notes"][0]
    Path("clean.csv").write_text(text, "utf-8")
    priced = command("evaluate", "clean.csv", "--policy", "model.csv", "--json")
    assert priced.out.startswith("{") and "model.csv is not Unicode" in priced.err


def test_control_characters_never_reach_the_terminal(command):
    odd = "a\x1b[2J\x9b\x07\u202ez"
    Path("model.csv").write_text(f"state,action,next_state,cost\n{odd},{odd},{odd},1\n", "utf-8")
    Path("dead.csv").write_text(f"state,action,next_state,cost\na,{odd},{odd},1\n", "utf-8")
    Path("policy.csv").write_text(f"state,action\n{odd},stop\n", "utf-8")
    for said in (
        "".join(command("solve", "model.csv", "--discount-rate", 1, "--out", "saved")),
        "".join(command("fit", "model.csv")),
        command.refusal("solve", "dead.csv"),
        command.refusal("evaluate", "model.csv", "--policy", "policy.csv"),
    ):
        assert r"a\x1b[2J" in said and not set(said) & set("\x1b\x9b\x07\u202e")


def test_output_redirected_on_windows(command, monkeypatch):
    Path("model.csv").write_text("state,action,next_state,cost\nλ,é,λ,1\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(file := io.BytesIO(), "cp1252"))
    command("solve", "model.csv")
    assert rb"\u03bb" in file.getvalue() and "é".encode("cp1252") in file.getvalue()


def test_a_saved_policy_whose_labels_look_like_comments(command):
    Path("model.csv").write_text("state,action,next_state,cost\n1,go,#1,1\n#1,go,1,5\n#1,fix,1,3\n")
    command("solve", "model.csv", "--out", "best")
    assert command.json("evaluate", "model.csv", "--policy", "best/policy.csv")["gain"] == 2


def test_what_has_no_figure_is_said_in_words(command):
    trap = CASES / "faults" / "avoidable_trap.csv"
    assert "infinite" in command("solve", trap, "--terminal", "site").out
    saved = {"problem": "queue", "measure": "cost per unit time", "time_unit": "hour", "score": 9.0}
    saved |= {"steady": False, "unsettled": "It still rises.", "evaluation_episodes": 4}
    saved |= dict.fromkeys(["interval", "score_error", "episode_length", "best_episode"])
    summary = sojourn.Estimate.from_dict(saved).summary()
    assert (
        summary.answer == "This policy's cost an hour is 9 so far, but the estimate is not steady."
    )
    assert ("Not steady", "It still rises.") in summary.facts
