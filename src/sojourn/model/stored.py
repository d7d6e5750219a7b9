"""A model as arrays and labels, so that a run folder can hold its own copy."""

from sojourn.core.labels import label
from sojourn.core.storage import Checkpoint
from sojourn.model.durations import Durations
from sojourn.model.measures import Measure
from sojourn.model.rows import Rows, Stays
from sojourn.model.smdp import SMDP

_MODEL = ("first_row", "row_action", "objective", "terminal", "source")
_ROWS = ("first", "target", "probability")
_STAYS = ("cost", "cost_rate", "end_cost")
_DURATIONS = ("family", "a", "b")


def storable(model: SMDP) -> bool:
    """Whether the model is all data. Continuous actions and SciPy's laws need the user's code."""
    return not model.boxes and not model.rows.stays.durations.scipy_laws


def export_model(model: SMDP) -> Checkpoint:
    rows = model.rows
    parts = (model, _MODEL), (rows, _ROWS), (rows.stays, _STAYS), (rows.stays.durations, _DURATIONS)
    saved = {name: getattr(part, name) for part, names in parts for name in names}
    if measures := rows.stays.measures:
        saved["measures"] = [[name, *amounts] for name, amounts in measures.items()]
    return saved | {
        "states": list(map(label, model.states)),
        "actions": list(map(label, model.actions)),
        "start": list(model.start),
    }


def restore_model(saved: Checkpoint) -> SMDP:
    def pick(names: tuple[str, ...]) -> Checkpoint:
        return {name: saved[name] for name in names}

    measures = {name: Measure(*amounts) for name, *amounts in saved.get("measures", ())}
    stays = Stays(Durations(**pick(_DURATIONS)), **pick(_STAYS), measures=measures)
    rows = Rows(**pick(_ROWS), stays=stays)
    return SMDP(**pick((*_MODEL, "states", "actions")), rows=rows, start=tuple(saved["start"]))
