"""A model's distinct laws and links, which serve every grid of time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints, offsets, owners
from sojourn.horizons.cells import Shape
from sojourn.model.durations import Durations, Family
from sojourn.model.rows import Rows
from sojourn.model.smdp import SMDP


@dataclass(frozen=True, eq=False)
class Links:
    model: SMDP
    """With an outcome for each value of a discrete duration."""
    laws: Durations
    stay_law: Ints
    link: Ints
    """Of each outcome."""
    link_law: Ints
    link_target: Ints

    @classmethod
    def of(cls, model: SMDP, horizon: float) -> "Links":
        rows, n = _without_discrete_laws(model.rows, horizon), len(model.states)
        laws, stay_law = _distinct(rows.stays.durations)
        link = rows.target
        if len(laws) > 1:
            law = np.repeat(stay_law, np.diff(rows.first)) if rows.stay_per_row else stay_law
            link = law.astype(np.int64) * n + link
        if len(laws) * n <= len(link):
            keys = np.arange(len(laws) * n)
        else:
            keys, link = np.unique(link, return_inverse=True)
        indices = (each.astype(np.uint32) for each in (stay_law, link, *np.divmod(keys, n)))
        if draws := model.draws:
            draws = draws._replace(rows=_without_discrete_laws(draws.rows, horizon))
        return cls(replace(model, rows=rows, draws=draws), laws, *indices)

    @property
    def fixed(self) -> Bools:
        return self.laws.family == Family.FIXED

    @property
    def exponential(self) -> Bools:
        return (self.laws.family == Family.GAMMA) & (self.laws.a == 1)

    @cached_property
    def shapes(self) -> dict[int, Shape]:
        """Of each law that is not exponential."""
        return {k: Shape.of(self.laws.law(k)) for k in np.flatnonzero(~self.exponential).tolist()}

    @cached_property
    def means(self) -> Floats:
        return self.laws.discount(0.0)[1]

    @cached_property
    def widths(self) -> Floats:
        """The interquartile ranges."""
        widths = np.log(3) * self.means
        widths[list(self.shapes)] = [shape.width for shape in self.shapes.values()]
        return widths

    def delays(self, horizon: float) -> Floats:
        """The fixed durations that take time and can end within the horizon, unless a box sets them."""
        times = self.laws.a[self.fixed & ~self.set_by_a_box]
        return times[(times > 0) & (times <= horizon * (1 + 1e-9))]

    @cached_property
    def set_by_a_box(self) -> Bools:
        """The laws that follow just one continuous action, and so change as that is refined."""
        model, count = self.model, len(self.laws)
        if not model.boxes:
            return np.zeros(count, bool)
        row = np.arange(len(model.rows)) if model.rows.stay_per_row else owners(model.rows.first)
        pairs = np.unique([self.stay_law, model.row_action[row]], axis=1)
        elsewhere = self.stay_law[~np.isin(model.row_state[row], list(model.boxes))]
        return (np.bincount(pairs[0], minlength=count) == 1) & ~np.isin(np.arange(count), elsewhere)


def _distinct(durations: Durations) -> tuple[Durations, Ints]:
    if durations.alike:
        return durations[:1], np.zeros(len(durations), np.uint32)
    columns = durations.family, durations.a, durations.b
    key = np.zeros(len(durations), np.int64)
    for column in columns:
        if (column != column[0]).any():
            values = np.unique(column)
            key = key * len(values) + np.searchsorted(values, column)
    keys = np.unique(key)
    law, example = np.searchsorted(keys, key), np.empty(len(keys), np.int64)
    example[law] = np.arange(len(law))
    return durations[example], law


def _without_discrete_laws(rows: Rows, horizon: float) -> Rows:
    scipy_laws = rows.stays.durations.scipy_laws
    listed = {k: law.values_until(horizon) for k, law in enumerate(scipy_laws) if law.is_discrete}
    if not listed:
        return rows
    stays = rows.outcome_stays()
    which = np.where(stays.durations.family == Family.SCIPY, stays.durations.a, -1)
    counts = np.ones(len(which), np.int64)
    for k, (times, _) in listed.items():
        counts[which == k] = len(times)
    outcome = np.repeat(np.arange(len(which)), counts)
    stays, probability = stays[outcome], rows.probability[outcome]
    for k, (times, chances) in listed.items():
        chosen, copies = which[outcome] == k, int((which == k).sum())
        stays.durations.family[chosen] = Family.FIXED
        stays.durations.a[chosen] = np.tile(times, copies)
        probability[chosen] *= np.tile(chances, copies)
    return Rows(offsets(counts)[rows.first], rows.target[outcome], probability, stays)
