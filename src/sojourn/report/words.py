"""What a saved result says, in words and tables. The command line and the page both show this."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from sojourn.core.criterion import Criterion
from sojourn.core.labels import counted
from sojourn.core.units import per
from sojourn.results.summary import Fact, Summary, Table, action_text, span, text

Saved = dict[str, Any]


def criterion_fact(saved: Saved) -> Fact:
    criterion = Criterion(saved["criterion"], saved["discount_rate"])
    return "Criterion", f"{saved['objective']}, {criterion.in_words(saved.get('time_unit'))}"


def worth(saved: Saved, score: float | None, digits: int = 9) -> str:
    """A score with what it measures, as in `a cost of 3.7 per unit time`."""
    if score is None:
        return f"an infinite total {'cost' if saved['objective'] == 'cost' else 'loss'}"
    amount = f"{saved['objective']} of {text(score, digits)}"
    if saved["criterion"] == "average":
        return f"a {amount} {per(saved.get('time_unit'))}"
    return f"a {saved['criterion']} {amount}"


def solution_summary(saved: Saved, most_rows: int) -> Summary:
    if "measure" in saved:
        return _estimate_summary(saved)
    whose = "This policy" if "loss" in saved else "The best policy"
    whose = "The best policy over the options" if "options" in saved else whose
    answer = f"{whose} has {worth(saved, saved['score'])}"
    if saved["gain"] is None:
        answer += f" from {saved['start']}" + "; that depends on the start" * (
            saved["criterion"] == "average"
        )
    if saved.get("loss") is not None:
        best = saved["optimal_score"]
        share = f" ({saved['loss'] / abs(best):.2%})" if best else ""
        answer += (
            f". Against the optimum of {text(best, 9)} it loses {text(saved['loss'], 6)}{share}"
        )
    facts = [
        ("Problem", f"{saved['problem']}, {counted(len(saved['values']), 'state')}"),
        criterion_fact(saved),
        ("Error bound", f"{saved['error_bound']:.1e}"),
        *(("Note", note) for note in saved["notes"]),
    ]
    return Summary(saved["problem"], answer + ".", facts, [_policy_table(saved, most_rows)])


def _policy_table(saved: Saved, most_rows: int) -> Table:
    average, states = saved["criterion"] == "average", list(islice(saved["values"], most_rows))
    policy = saved["policy"]
    columns: Saved = {"action": {s: action_text(policy[s]) for s in states if s in policy}}
    if average and saved["gain"] is None:
        columns["gain"] = saved["gains"]
    values = ((state, saved["values"][state]) for state in states)
    columns["relative value" if average else "value"] = {
        state: "infinite" if value is None else value for state, value in values
    }
    if shares := saved.get("time_shares"):
        columns["share of time"] = {state: f"{shares[state]:.1%}" for state in states}
    rows = [
        [state, *(text(column.get(state, "(ends)")) for column in columns.values())]
        for state in states
    ]
    return Table("The policy", ["state", *columns], rows, 2, len(saved["values"]) - len(rows))


def _simulated(saved: Saved) -> str:
    measure = saved["measure"].replace(per(None), per(saved.get("time_unit")))
    said = f"{measure} is {text(saved['score'], 5)}"
    if saved.get("unsettled"):
        return f"{said} so far, but the estimate is not steady"
    return f"{said} (95% interval {span(saved['interval'], 5)})"


def _unsettled(saved: Saved) -> list[Fact]:
    return [("Not steady", saved["unsettled"])] if saved.get("unsettled") else []


def _estimate_summary(saved: Saved) -> Summary:
    answer = f"This policy's {_simulated(saved)}."
    method = "Method", f"{saved['evaluation_episodes']:,} simulated runs"
    return Summary(saved["problem"], answer, [method, *_unsettled(saved)])


def subgoals_summary(saved: Saved) -> Summary:
    answer = "There are no subgoals: no bottleneck divides the states that were seen."
    if saved["count"]:
        regions = len(set(saved["regions"].values()))
        answer = f"Found {counted(saved['count'], 'subgoal')} between {regions} regions: "
        answer += f"{'; '.join(saved['subgoals'])}."
    settled = (
        "until the answer was stable"
        if saved["stable"]
        else "which ran out before the answer was stable"
    )
    kind = "clusters" if "points" in saved else "states"
    explored = f"{len(saved['regions']):,} {kind} in {saved['steps']:,} steps, {settled}"
    return Summary(
        saved["problem"], answer, [("Problem", saved["problem"]), ("Explored", explored)]
    )


def run_summary(manifest: Saved, result: Saved, most_rows: int) -> Summary:
    goal = ", goal {},{}".format(*manifest["goal"]) if manifest["goal"] else ""
    facts = [
        ("Problem", manifest["problem"] + goal),
        criterion_fact(result),
        ("Agent", f"{manifest['agent']}, {result['steps']:,} steps in {result['seconds']:.1f} s"),
        *_run_facts(manifest, result),
    ]
    rows = [
        [
            str(each["options"]),
            text(each["score"], 4),
            span(each["interval"]),
            f"{each['steps']:,}",
            "chosen"
            if each["options"] == result["options"]
            else ""
            if each["finalist"]
            else "dropped early",
        ]
        for each in result.get("candidates", ())
    ]
    candidates = Table(
        "The candidates", ["options", "score in training", "95% interval", "steps", ""], rows, 0
    )
    actions = {} if manifest["map"] else result.get("policy", {})
    shown = [[state, text(action)] for state, action in islice(actions.items(), most_rows)]
    policy = Table("The policy", ["state", "action"], shown, hidden=len(actions) - len(shown))
    answer = f"{_run_answer(manifest, result)} {result.get('verdict', '')}".strip()
    return Summary(
        f"{manifest['agent']} on {manifest['problem']}",
        answer,
        facts,
        [table for table in (candidates, policy) if table.rows],
    )


def judged_by(manifest: Saved) -> str:
    """On a map nearly every policy arrives, so its score tells little."""
    return "episode_length" if manifest["map"] else "score"


def _run_answer(manifest: Saved, result: Saved) -> str:
    key = judged_by(manifest)
    value, best = result[key], result.get(f"optimal_{key}")
    if value is None:
        return "The trained policy does not always reach an end, so it has no total."
    if "interval" in result and not manifest["map"]:
        said = f"The trained policy's {_simulated(result)}"
    else:
        said = "The trained policy " + (
            f"takes {text(value, 5)} steps to the goal"
            if manifest["map"]
            else f"has {worth(result, value)}"
        )
    steady = result.get("steady", True)
    gap = f", a gap of {abs(value / best - 1):.3%}" if best and steady else ""
    return (
        f"{said}."
        if best is None
        else f"{said}. The optimum is {text(best, 5 if manifest['map'] else 9)}{gap}."
    )


def _run_facts(manifest: Saved, result: Saved) -> Iterator[Fact]:
    if "evaluation_episodes" in result:
        yield "Scored on", f"{result['evaluation_episodes']:,} fresh runs"
    yield from _unsettled(result)
    if result.get("episode_length") and not manifest["map"]:
        yield "Episode length", text(result["episode_length"], 5)
    if "error_bound" in result:
        yield "Error bound", f"{result['error_bound']:.3g} on αV, from the last iteration's errors"
    if result.get("subgoals") is not None:
        yield (
            "Subgoals",
            f"{'; '.join(result['subgoals']) or 'none'}, found in {result['exploration_steps']:,} steps",
        )
    if result.get("options", 1) > 1:
        usage = ", ".join(f"{share:.0%}" for share in result["option_usage"])
        length = (
            f"{result['option_length']:.1f} steps each; "
            if "option_length" in result
            else "reused; "
        )
        yield "Options", f"{result['options']} ({length}used {usage})"


def comparison_summary(saved: Saved) -> Summary:
    tables = []
    for problem in saved["problems"]:
        rows = [
            [
                e["name"],
                text(e["iqm"], 5),
                span(e["interval"], 5),
                str(len(e["scores"])),
                f"{e['steps']:,.0f}",
                text(e["options"]),
            ]
            for e in problem["entries"]
        ]
        best = (
            f"; the optimum is {text(problem['optimum'], 5)}"
            if problem["optimum"] is not None
            else ""
        )
        better = "lower" if problem["lower_is_better"] else "higher"
        caption = f"{problem['name']}: {problem['measure']}, {better} is better{best}"
        tables.append(
            Table(
                caption,
                ["agent", "interquartile mean", "95% interval", "seeds", "mean steps", "options"],
                rows,
                1,
            )
        )
    facts = [
        ("Trials", f"{saved['finished']:,} finished, {len(saved['failures']):,} failed"),
        *(
            (
                "No score",
                f"{e['name']} on {problem['name']}: {e['scores'].count(None)} of the policies never end",
            )
            for problem in saved["problems"]
            for e in problem["entries"]
            if None in e["scores"]
        ),
        *(
            ("Not steady", f"{e['name']} on {problem['name']}: {e['unsteady']} of the scores")
            for problem in saved["problems"]
            for e in problem["entries"]
            if e.get("unsteady")
        ),
        *(("Failed", f"{each['trial']}: {each['error']}") for each in saved["failures"][:20]),
    ]
    return Summary(
        saved["name"], " ".join(problem["verdict"] for problem in saved["problems"]), facts, tables
    )
