"""The folder and the page of `solve` and `evaluate`."""

from os import PathLike
from pathlib import Path

from sojourn.core.formats import SOLUTION, write_versioned
from sojourn.core.storage import filling, refuse_if_used
from sojourn.exact.answer import Answer
from sojourn.report.maps import policy_map
from sojourn.report.page import MOST_ROWS, as_saved, write_page
from sojourn.report.policy_plot import policy_figure
from sojourn.report.schedule_plot import schedule_figure
from sojourn.report.style import Figures, literal, save_all
from sojourn.report.what_if_plot import what_if_figure
from sojourn.results.estimate import Estimate
from sojourn.results.record import Json
from sojourn.results.solution import SolutionRecord
from sojourn.results.summary import action_text
from sojourn.sheets.writer import write_csv


def save_solution(solution: Answer, folder: str | PathLike[str]) -> Path:
    refuse_if_used(folder := Path(folder))
    record = solution.record
    with filling(folder) as stage:
        for name, table in solution.tables().items():
            write_csv(table, stage / f"{name}.csv")
        save_all(solution_figures(record), stage)
        write_versioned(stage / SOLUTION, as_saved(record))
    return folder


def save_estimate(estimate: Estimate, folder: str | PathLike[str]) -> Path:
    refuse_if_used(folder := Path(folder))
    with filling(folder) as stage:
        write_versioned(stage / SOLUTION, as_saved(estimate))
    return folder


def report_solution(solution: Answer, out: str | PathLike[str] | None) -> Path:
    return _page(solution.record, as_saved(solution.record), out)


def report_estimate(estimate: Estimate, out: str | PathLike[str] | None) -> Path:
    return _page(estimate, as_saved(estimate), out)


def solution_page(saved: Json, out: Path) -> Path:
    """An exact answer and a simulated one share the name of their file."""
    from pydantic import TypeAdapter  # slow to load, and saving needs none of it

    record: SolutionRecord | Estimate = TypeAdapter(SolutionRecord | Estimate).validate_python(
        saved
    )
    return _page(record.from_dict(saved) if isinstance(record, Estimate) else record, saved, out)


def _page(record: SolutionRecord | Estimate, saved: Json, out: str | PathLike[str] | None) -> Path:
    figures = solution_figures(record) if isinstance(record, SolutionRecord) else iter(())
    return write_page(out, record.summary(MOST_ROWS), figures, saved)


def solution_figures(record: SolutionRecord) -> Figures:
    name, policy = literal(record.problem), record.policy
    layout = record.state_parts, record.time_shares
    if record.rule_policy and record.rule_policy != policy:
        drawn = policy_figure(name, record.rule_policy, *layout, what="the rule")
        yield from [("rule", drawn)] if drawn else ()
    draws = any(isinstance(action, dict) for action in policy.values())
    if draws:
        policy = {state: action_text(action) for state, action in policy.items()}
    # Arrows can show single moves, but not options or draws.
    if record.map and record.goal and not (draws or record.options):
        yield "policy", policy_map(f"{name}: the policy", record.map, record.goal, policy)
    elif policy and (figure := policy_figure(name, policy, *layout)):
        yield "policy", figure
    if record.vary:
        yield "vary", what_if_figure(name, record.vary, f"{record.objective} ({record.counted_as})")
    if record.schedule and record.horizon:
        changing = record.changing_states or 0
        yield (
            "schedule",
            schedule_figure(name, record.schedule, changing, record.horizon, record.time_unit),
        )
