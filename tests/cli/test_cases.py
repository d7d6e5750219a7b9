"""The published, the awkward and the once faulty models, through the command line."""

import json

import pytest

from truth import CASES

ENTRIES = [
    (folder, case)
    for folder in ("published", "awkward", "faults")
    for case in json.loads((CASES / folder / "expected.json").read_text("utf-8"))
]
# What these files mean cannot be known. The others that may be refused must give their answer.
AMBIGUOUS = {"thousands_unquoted.csv", "days_taken.csv", "formula_uncached.xlsx"}


@pytest.mark.parametrize(("folder", "case"), ENTRIES, ids=[case["file"] for _, case in ENTRIES])
def test_case(command, folder, case):
    arguments = "solve", CASES / folder / case["file"], *case["args"]
    if words := case["or_error"] if case["file"] in AMBIGUOUS else case.get("error"):
        message = command.refusal(*arguments)
        assert all(word in message for word in words)
        return
    answer = command.json(*arguments)
    for key in {"gain", "score"} & case.keys():
        assert answer[key] == pytest.approx(case[key], rel=1e-6)
        if case.get("within_error_bound"):
            assert abs(answer[key] - case[key]) <= answer["error_bound"]
    for key in {"gains", "values"} & case.keys():
        assert {state: answer[key][state] for state in case[key]} == pytest.approx(
            case[key], rel=1e-6
        )
    for state, optimal in case.get("policy", {}).items():
        assert answer["policy"][state] in optimal
