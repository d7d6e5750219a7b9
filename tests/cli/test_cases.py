"""The published and the awkward models, through the command line."""

import json

import pytest

from truth import CASES

ENTRIES = [
    (folder, case)
    for folder in ("published", "awkward")
    for case in json.loads((CASES / folder / "expected.json").read_text())
]


@pytest.mark.parametrize(("folder", "case"), ENTRIES, ids=[case["file"] for _, case in ENTRIES])
def test_case(command, folder, case):
    arguments = "solve", CASES / folder / case["file"], *case["args"]
    if "error" in case:
        message = command.refusal(*arguments)
        assert all(word in message for word in case["error"])
        return
    answer = command.json(*arguments)
    if "gain" in case:
        assert answer["gain"] == pytest.approx(case["gain"], rel=1e-6)
    for key in {"gains", "values"} & case.keys():
        assert {state: answer[key][state] for state in case[key]} == pytest.approx(
            case[key], rel=1e-6
        )
    for state, optimal in case.get("policy", {}).items():
        assert answer["policy"][state] in optimal
