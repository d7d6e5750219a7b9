"""A model on one clock: the arrays that `induction` needs, and a pass through all the stages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sojourn.core.arrays import Floats, Ints, group_sums, offsets
from sojourn.core.errors import InputError
from sojourn.core.jit import on_all_cores
from sojourn.exact.decisions import Decisions
from sojourn.exact.optimise import optimise
from sojourn.horizons.cells import first_exponential_cells, fixed_cells
from sojourn.horizons.clock import MAX_STEPS, SAME_TIME, Clock, are_whole
from sojourn.horizons.induction import (
    SPREAD,
    Amounts,
    Laws,
    Memory,
    Moves,
    Worths,
    induct,
    prepare,
    remember,
    sweep,
)
from sojourn.horizons.links import Links
from sojourn.horizons.schedule import Schedule
from sojourn.model.measures import Measure
from sojourn.model.rows import Embedded

MAX_BYTES = 4_000_000_000
_WORK_BETWEEN_PAUSES = 200_000_000
"""Ctrl-C is noticed at a pause."""
_MANY_STATES = 30_000
"""With more, a stage that does not depend on itself is shared among the cores."""
_USUAL_SWEEPS = 10
_FADED = 40.0
"""The means after which an exponential stay has surely ended."""


@dataclass(frozen=True, eq=False)
class Pass:
    """What came of going through the stages of one clock."""

    stages: "Stages"
    values: Floats
    choices: Ints
    shorter: dict[int, Floats]
    """Where some laws are spread, the values for horizons that are shorter by some numbers of steps."""

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule.of_choices(self.stages.model, self.stages.clock, self.choices)


class Stages:
    def __init__(self, links: Links, clock: Clock, rate: float) -> None:
        self.links, self.clock, self.rate, self.model = links, clock, rate, links.model
        steps = np.where(links.fixed, links.laws.a / clock.step, 0.5)
        self._endless = links.fixed & (links.laws.a > clock.horizon * (1 + SAME_TIME))
        self._delays = self._endless | (links.fixed & are_whole(steps))
        if clock.sides == 1 and not clock.is_exact:
            self._delays &= self._endless | (steps == 0)
        self._steps = np.where(self._endless, clock.steps + 1, np.round(steps))
        self._choice_type = np.min_scalar_type(np.diff(self.model.first_row).max() - 1)

    @cached_property
    def spread(self) -> list[int]:
        """The laws whose cells are all kept."""
        return np.flatnonzero(~self._delays & ~self.links.exponential).tolist()

    @cached_property
    def _cell_counts(self) -> Ints:
        counts = self.links.exponential.astype(np.int64)
        for law in self.spread:
            counts[law] = self.links.shapes[law].cell_count(self.clock.step, self.clock.steps)
        return counts

    @cached_property
    def _empty_cells(self) -> Ints:
        counts = np.zeros(len(self.links.laws), np.int64)
        for law in self.spread:
            counts[law] = self.links.shapes[law].empty_cells(self.clock.step, self.clock.steps)
        return counts

    @cached_property
    def _first_past(self) -> Ints:
        windows = np.full(len(self.model.states), int(self._cell_counts.any()))
        if self.spread:
            np.maximum.at(windows, self.links.link_target, self._cell_counts[self.links.link_law])
        return offsets(4 * windows)

    @property
    def _ring(self) -> int:
        longest = self._steps[self._delays & ~self._endless].max(initial=0)
        return self.clock.sides * int(longest) + 1

    @cached_property
    def work(self) -> float:
        """Roughly, the multiplications of one pass."""
        outcomes = len(self.model.rows.target) + 100
        if not self._cell_counts.any():
            return float(self.clock.stages * outcomes)
        convolving = (self._cell_counts - self._empty_cells)[self.links.link_law].sum() / 2
        integrating = np.where(self.links.fixed, 50, 1000) @ self._cell_counts + 2e5 * len(
            self.spread
        )
        return float(self.clock.steps * (_USUAL_SWEEPS * outcomes + convolving) + integrating)

    @property
    def bytes(self) -> int:
        by_state = self.clock.stages * self._choice_type.itemsize + 8 * self._ring
        cells = int(self._first_past[-1] + 3 * self._cell_counts.sum())
        return by_state * len(self.model.states) + 8 * cells

    @property
    def fits(self) -> bool:
        return self.clock.steps <= MAX_STEPS and self.bytes <= MAX_BYTES

    def refusal(self) -> InputError:
        clock = self.clock
        return InputError(
            f"{self.model.source}: a horizon of {clock.horizon:g} has {clock.steps:,} steps of "
            f"{clock.step:g}, and its policy for {len(self.model.states):,} states needs "
            f"{self.bytes / 1e9:,.1f} GB of memory. The limits are {MAX_STEPS:,} steps and "
            f"{MAX_BYTES / 1e9:g} GB. Shorten the horizon, or leave it out: far from the end, the "
            "long-run policy is the best one."
        )

    def best(self) -> Pass:
        choices = np.zeros((self.clock.stages, len(self.model.states)), self._choice_type)
        return self._go_through(self.costs, choices, optimising=True)

    def following(self, schedule: Schedule) -> Pass:
        return self._go_through(self.costs, schedule.choices(self.clock))

    def values(self, amounts: Measure, choices: Ints) -> Floats:
        """At time 0, where each of the model's stays counts for these amounts."""
        return self._go_through(amounts, choices).values

    @property
    def costs(self) -> Measure:
        stays = self.model.rows.stays
        return Measure(stays.cost, stays.cost_rate, stays.end_cost)

    def _go_through(self, measure: Measure, choices: Ints, *, optimising: bool = False) -> Pass:
        clock, choices = self.clock, choices.astype(self._choice_type, copy=False)
        amounts, memory, stage = self._amounts(measure), self._blank_memory(), clock.first_stage
        powers = range(clock.steps.bit_length() - 3 if self.spread else 0)
        shorter = dict[int, Floats]()
        for fewer in sorted(
            {0, *(k * 2**power for power in powers for k in (1, 2, 3))}, reverse=True
        ):
            end = clock.stages - clock.sides * fewer
            while stage < end:
                stage = self._advance(stage, end, amounts, memory, choices, optimising=optimising)
            shorter[fewer] = memory.values.copy()
        return Pass(self, memory.values, choices, shorter)

    def _advance(
        self,
        stage: int,
        end: int,
        amounts: Amounts,
        memory: Memory,
        choices: Ints,
        *,
        optimising: bool,
    ) -> int:
        clock, moves, laws = self.clock, self._moves, self._laws
        if len(memory.values) > _MANY_STATES and not len(moves.stepping):
            prepare(stage, clock, moves, laws, amounts, memory)
            worths = Worths(memory.cost, moves.probability, moves.link, memory.ahead)
            now, held = choices[stage], choices[stage - optimising]
            on_all_cores(sweep, len(now), moves, worths, memory, now, held, optimising)
            remember(stage, clock, moves, laws, memory)
            return stage + 1
        last = min(stage + max(int(clock.stages * _WORK_BETWEEN_PAUSES / self.work), 1), end)
        stage = induct(stage, last, clock, moves, laws, amounts, memory, choices, optimising)
        if stage == last:
            return stage
        self._settle(stage, memory, choices[stage], optimising=optimising)
        remember(stage, clock, moves, laws, memory)
        return stage + 1

    def _settle(self, stage: int, memory: Memory, choices: Ints, *, optimising: bool) -> None:
        """Many stays fit into one step. The stage is a discounted model of its own, so solve that."""
        moves, rows, first_row = self._moves, self.model.rows, self.model.first_row
        steps_on = stage > 0 and stage % self.clock.sides == 0
        own = moves.stepping if steps_on else moves.standing
        leaving = group_sums(rows.probability - own, rows.first)
        embedded = Embedded(rows.first, rows.target, own, memory.known, leaving)
        d = Decisions.of(first_row, embedded, rate=1.0, average=False)
        live = np.flatnonzero(np.diff(first_row))
        if not optimising:
            d = d.only(first_row[live] + choices[live])
        with np.errstate(all="ignore"):
            best = optimise(d, 1e-10).iterate
        memory.values[:] = best.values
        if optimising:
            choices[live] = best.policy[live] - first_row[live]

    @cached_property
    def _laws(self) -> Laws:
        links, clock, first_cell = self.links, self.clock, offsets(self._cell_counts)
        cells, fading = np.zeros((first_cell[-1], 3)), np.zeros(len(links.laws))
        means = links.laws.b[links.exponential]
        firsts, fading[links.exponential] = first_exponential_cells(means, clock.step, self.rate)
        cells[first_cell[:-1][links.exponential]] = np.transpose(firsts)
        for law in self.spread:
            if links.fixed[law]:
                own = fixed_cells(links.laws.a[law], clock.step, self._cell_counts[law], self.rate)
            else:
                own = links.shapes[law].cells(clock.step, clock.steps, self.rate)
            cells[first_cell[law] : first_cell[law + 1]] = np.transpose(own)
        longest = max(
            self._steps[self._delays].max(initial=0),
            self._cell_counts.max(),
            _FADED * means.max(initial=0) / clock.step,
        )
        time = np.where(links.fixed, links.laws.a, 0.0)
        return Laws(
            lag=np.where(self._delays, clock.sides * self._steps, SPREAD).astype(np.int64),
            time=time,
            discount=np.exp(-self.rate * time) * ~self._endless,
            first_cell=first_cell,
            empty_cells=self._empty_cells,
            weights=cells[:, :2].ravel(),
            elapsed=cells[:, 2].copy(),
            fading=fading,
            rate=self.rate,
            settled=clock.sides * int(min(longest, clock.steps) + 2),
        )

    @cached_property
    def _moves(self) -> Moves:
        links, rows, laws = self.links, self.model.rows, self._laws
        instant, nearest = (laws.lag == 0).astype(float), np.zeros(len(laws.lag))
        nearest[~self._delays] = laws.weights[2 * laws.first_cell[:-1][~self._delays]]

        def by_outcome(by_law: Floats) -> Floats:
            if not by_law.any():
                return np.zeros(0)
            return rows.probability * by_law[links.link_law][links.link]

        return Moves(
            self.model.first_row.astype(np.uint32),
            rows.first.astype(np.uint32),
            np.require(rows.probability, float, ["C", "W"]),
            rows.target.view(np.uint32),
            links.link,
            links.link_law,
            links.link_target,
            self._first_past,
            stepping=by_outcome(nearest + instant),
            standing=by_outcome(instant),
            accuracy=max(1e-12 * (1 - nearest.max()), 1e-15),
            most_sweeps=max(200, 1_000_000 // len(rows.target)),
        )

    def _amounts(self, measure: Measure) -> Amounts:
        rows, moves = self.model.rows, self._moves
        first, share = moves.first, moves.probability
        if rows.stay_per_row:
            first, share = np.arange(len(rows) + 1, dtype=np.uint32), np.ones(len(rows))
        parts = (np.require(part, float, ["C", "W"]) for part in measure)
        return Amounts(first, share, self.links.stay_law, *parts)

    def _blank_memory(self) -> Memory:
        states, laws, rows = len(self.model.states), len(self.links.laws), len(self.model.rows)
        return Memory(
            values=np.zeros(states),
            recent=np.zeros((self._ring, states)),
            past=np.zeros(self._first_past[-1]),
            head=self._first_past[:-1].copy(),
            ahead=np.zeros(len(self.links.link_law)),
            elapsed=np.zeros(laws),
            ended=np.zeros(laws),
            cost=np.zeros(rows),
            known=np.zeros(rows),
        )
