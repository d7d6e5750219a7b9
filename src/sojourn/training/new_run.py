"""Starting a run's folder."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from sojourn.core.budget import UNLIMITED
from sojourn.core.errors import InputError
from sojourn.core.formats import RUN, read_versioned, versions, write_versioned
from sojourn.core.labels import label, parts_of
from sojourn.core.storage import (
    contents,
    filling,
    is_temporary,
    locked,
    make_folder,
    refuse_if_used,
    remove,
    sweep,
    write_checkpoint,
)
from sojourn.results.manifest import Manifest, RoomsRecord
from sojourn.training import folder as files
from sojourn.training.plan import Plan
from sojourn.training.request import Request

_BEFORE_A_CHECKPOINT = (
    RUN,
    files.MODEL,
    files.INHERITED,
    files.METRICS,
    files.EVALUATIONS,
    files.BEST,
    files.TENSORBOARD,
)


def manifest_of(request: Request, plan: Plan) -> Manifest:
    problem, agent, named = plan.problem, plan.agent, request.named
    rooms = RoomsRecord.model_validate(vars(problem.rooms)) if problem.rooms else None
    return Manifest(
        problem=named.name or problem.kind,
        reference=named.reference,
        arguments=dict(named.arguments) if named.arguments else None,
        map=list(problem.grid.lines) if problem.grid else None,
        goal=(rooms and rooms.new_goal) or problem.goal,
        rooms=rooms,
        terminal=list(map(label, problem.terminal_states)),
        criterion=problem.criterion,
        episodic=problem.episodic,
        objective=problem.objective,
        agent=agent.label,
        own_agent=agent.is_own,
        agent_reference=agent.reference if agent.is_own else None,
        settings=agent.settings(),
        seed=request.seed,
        steps=limit(plan.budget.steps),
        episodes=limit(plan.budget.episodes),
        eval_every=request.eval_every,
        versions=versions_for(plan),
        average_by_default=problem.criterion.name == "average"
        and request.terms.discount_rate is None,
        reading=named.reading,
        time_unit=problem.time_unit or named.reading.time_unit,
        state_parts=parts_of(problem.model.states) if problem.model else None,
        counts_iterations=agent.counts_iterations,
        sources={
            "problem": named.sources.digests,
            "network": plan.network_sources.digests,
            "agent": agent.sources.digests if agent.is_own else {},
        },
    )


def limit(count: int) -> int | None:
    return None if count == UNLIMITED else count


def versions_for(plan: Plan) -> dict[str, str]:
    return versions(*["torch"] * plan.agent.uses_torch, *plan.problem.libraries)


@contextmanager
def new_run(
    out: Path | None, manifest: Manifest, plan: Plan, *, again: bool = False
) -> Iterator[Path]:
    """Write the run's folder, and keep other processes out of it. `again` discards its training."""
    path = out or _numbered_folder(f"{Path(manifest.problem).stem}-{manifest.agent}")
    if not again:
        refuse_unless_free(path)
    make_folder(path)
    with locked(path, files.IN_USE):
        if again or _holds_no_training(path):
            sweep(path)
            for name in (files.POLICY, files.CHECKPOINT, *reversed(_BEFORE_A_CHECKPOINT)):
                remove(path / name)
        with filling(path, ours=again) as stage:
            if model := plan.model_to_store():
                write_checkpoint(stage / files.MODEL, model)
            if inherited := plan.agent.inherited:
                write_checkpoint(stage / files.INHERITED, inherited.export())
            write_versioned(stage / RUN, manifest.model_dump(mode="json"))
        yield path


def refuse_unless_free(path: Path) -> None:
    if not _holds_no_training(path):
        refuse_if_used(path)


def _holds_no_training(path: Path) -> bool:
    """Whether this is a run that stopped before its first checkpoint, and nothing more."""
    try:
        read_versioned(path / RUN)
    except InputError:
        return False
    return all(each.name in _BEFORE_A_CHECKPOINT or is_temporary(each) for each in contents(path))


def _numbered_folder(name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name)
    for number in count(1):
        path = Path("runs", f"{stem}-{number}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"{path} cannot be created: {error.strerror}. Give --out.") from None
        break
    return path
