"""The pictures and the page of a run."""

from os import PathLike
from pathlib import Path

from sojourn.core.formats import FIGURES, RUN, reading
from sojourn.core.storage import replacing
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.report.animation import with_trail, write_gif
from sojourn.report.page import MOST_ROWS, write_page
from sojourn.report.run_figures import run_figures
from sojourn.report.style import save_all
from sojourn.results.run import RunResult
from sojourn.training.episode import film
from sojourn.training.folder import GIF, RunFolder


def draw_run(run: RunFolder, result: RunResult) -> None:
    save_all(run_figures(run, result), run.path / FIGURES)


def report_run(run: RunFolder, out: str | PathLike[str] | None) -> Path:
    with reading(run.path / RUN):
        manifest, result, gif = run.manifest, run.record, run.path / GIF
        conditions = result.model_dump(include={"criterion", "discount_rate", "protocol"})
        return write_page(
            out or run.path,
            result.summary(manifest, MOST_ROWS),
            run_figures(run, result),
            manifest.model_dump() | conditions,
            gif.read_bytes() if gif.is_file() else None,
        )


def animate(run: RunFolder, problem: Problem, policy: Policy, seed: int) -> Path:
    frames, cells = film(problem, policy, seed)
    shown = with_trail(frames, cells, len(problem.grid.lines[0])) if problem.grid else frames
    with replacing(run.path / GIF) as partial:
        write_gif(shown, partial, 150 if len(frames) < 100 else 40)
    return run.path / GIF
