"""OC-SQO on finitely many states, on one stream of experience. The flat agent is Q-learning.

    while no step has paid other than the usual     the explorer plays, and seeks what it has tried least
    until a reward is found, and the doorways       it takes half the steps, and after that a tenth
    in the other episodes                           the candidates of `contest` take turns

With a budget of episodes alone, the explorer goes first, and its episodes until then are not counted.

The stream comes in rounds that grow by a quarter. After each, `option_plan` works out the options and the
policy over them from the counts of all the steps so far. An option is dropped if it takes under 1% of its
candidate's steps. When the goal moves, the values start over, while the counts and the doorways stay.
Another run's `moves` give it both from the start.

Departures from Liu et al. (2021): they train one Option-Critic for each count, from nothing.
"""

from copy import deepcopy
from dataclasses import asdict

import numpy as np
from scipy import sparse

from sojourn.agents.agent import Agent
from sojourn.agents.learner import Learner, Metrics
from sojourn.agents.oc_sqo.contest import WITHOUT_EPISODES, Contest, Role, flat_summary
from sojourn.agents.oc_sqo.option_plan import FLAT, option_plan, usual_reward
from sojourn.agents.oc_sqo.payoffs import excess_of
from sojourn.agents.tabular.agent import Tabular
from sojourn.agents.tabular.learner import CompiledLearner
from sojourn.agents.tabular.oc_sqo_loop import Settings, Tables, learn
from sojourn.agents.tabular.q_learning import FlatLearner
from sojourn.core.arrays import owners
from sojourn.core.budget import UNLIMITED, Budget
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.experience.counts import Counts, Steps
from sojourn.model.option import Option
from sojourn.options.doorways import Doorways
from sojourn.options.moves import export_moves, restore_moves, with_moves
from sojourn.options.subgoals import MOST_STEPS
from sojourn.options.tables import MAX_ENTRIES, option_tables
from sojourn.policies.index import NO_ACTION
from sojourn.policies.policy import Policy
from sojourn.policies.table import OptionPolicy, TablePolicy
from sojourn.problems.problem import Problem

_SHORTEST_ROUND, _LONGEST_ROUND = 200, 250_000
_EARLY_SHARE, _LATE_SHARE = 0.5, 0.1
_LEAST_USAGE = 0.01


class TabularOCSQO(CompiledLearner):
    loop = learn
    tables: Tables

    def __init__(
        self,
        problem: Problem,
        agent: Agent,
        seed: int,
        budget: Budget,
        most_options: int,
        moves: Checkpoint | None,
    ) -> None:
        super().__init__(problem, seed, budget)
        n_rows, n_states = len(self.world.allowed), len(self.world.first_row) - 1
        self.most_options = max(min(most_options, MAX_ENTRIES // n_rows), 1)
        self.discount = float(np.exp(-problem.criterion.rate))
        self.sign = -1 if problem.objective == "cost" else 1
        q, visits, novelty = np.zeros((3, n_rows))
        ends, first_option = np.zeros((2, n_states), np.int64)
        self.tables = Tables(
            q,
            visits,
            novelty,
            ends,
            np.zeros(n_states),
            first_option,
            rows=np.full((n_states, 2), NO_ACTION),
            usage=np.zeros(2),
            shares=np.eye(len(Role))[Role.EXPLORER],
            owed=np.zeros(len(Role)),
            played=np.zeros(len(Role), np.int64),
        )
        self.settings = agent.fill(Settings)
        self.tally["surveying"] = budget.steps == UNLIMITED
        self.counts, self.contest, self.doorways = Counts(n_rows, n_states), Contest(), Doorways()
        self.to_doorways: list[Option] = []
        self.noted, self.judged = Steps.blank(_LONGEST_ROUND), np.zeros((_LONGEST_ROUND, 5))
        self.round_ends, self.changes, self.changed_at, self.options_due = _SHORTEST_ROUND, 0, 0, 0

        self.inherited = restore_moves(moves, self.index) if moves else self.counts.transitions()
        if moves:
            self.doorways.settle(owners(self.world.first_row), self.inherited)

    def _taken(self) -> sparse.csr_array:
        return self.counts.transitions() + self.inherited

    def advance(self, steps: int) -> Metrics:
        rows = super().advance(min(steps, self.round_ends - self.steps))
        if self.steps == self.round_ends or self.tally["changes"][0] > self.changes:
            self._end_round()
        return rows

    def _run(self, *arguments: object) -> None:
        super()._run(*arguments, self.noted, self.judged)

    # Between rounds.

    def _end_round(self) -> None:
        now = self.tally[0]
        self.counts.add(self.noted.first(now["noted"]))
        self.contest = self._contest_so_far()
        if now["changes"] > self.changes:
            self._start_over()
        now["noted"] = now["judged"] = 0
        self._look_for_doorways()
        if self.doorways.finished or self.steps >= MOST_STEPS or self.budget.steps != UNLIMITED:
            now["surveying"] = False
        self._plan()
        length = np.clip((self.steps - self.changed_at) // 4, _SHORTEST_ROUND, _LONGEST_ROUND)
        self.round_ends = self.steps + int(length)

    def _contest_so_far(self) -> Contest:
        """A copy that has this round's episodes too."""
        contest, episodes = deepcopy(self.contest), self.judged[: self.tally["judged"][0]]
        contest.steps = self.tables.played.copy()
        for role in Role:
            contest.record(role, episodes[episodes[:, 0] == role, 1:])
        return contest

    def _start_over(self) -> None:
        t, now = self.tables, self.tally[0]
        self.counts.reopen(now["suspect"], usual_reward(self.counts.outcomes()))
        t.q[:] = t.visits[:] = t.novelty[:] = t.owed[:] = t.usage[:] = 0
        self.contest.restart()
        self.changes, self.changed_at = int(now["changes"]), self.steps
        now["role"], now["held"] = Role.EXPLORER, FLAT

    def _look_for_doorways(self) -> None:
        doorways, explored = self.doorways, int(self.tables.played[Role.EXPLORER])
        due = not doorways.finished and explored >= doorways.due
        if not (due or (doorways.found and self.steps >= self.options_due)):
            return
        taken = self._taken()
        if due:
            pairs = int(np.count_nonzero(np.diff(taken.indptr)))
            doorways.update(owners(self.world.first_row), taken, pairs, explored)
        earlier = dict(zip(self._names(), self.tables.usage, strict=True))
        self.to_doorways, self.options_due = doorways.options(self.index, taken), 2 * self.steps
        offered = option_tables(self.to_doorways[: max(self.most_options - 2, 0)], self.index).row
        rows = np.column_stack([self.tables.rows[:, :2], offered])
        self.tables = self.tables._replace(rows=rows)
        self.tables = self.tables._replace(
            usage=np.array([earlier.get(name, 0.0) for name in self._names()])
        )
        self.tally["held"] = FLAT

    def _names(self) -> list[str]:
        doorways = self.to_doorways[: self.tables.rows.shape[1] - 2]
        return ["flat", "to the reward", *(option.name for option in doorways)]

    def _plan(self) -> None:
        t, contest, seen = self.tables, self.contest, self.counts.outcomes()
        excess = excess_of(seen.reward, seen.ended, usual_reward(seen), self.discount)
        if not excess.any():
            t.shares[:] = np.eye(len(Role))[Role.EXPLORER]
            t.first_option[:], contest.opinion = FLAT, False
            return
        if self.most_options > 1:
            region = np.full(len(t.starts), -1)
            region[self.doorways.seen] = self.doorways.region
            flat_rows = self.best_rows(t.q, t.visits)
            if self.inherited.nnz:
                seen = with_moves(seen, self.inherited, usual_reward(seen))
            plan = option_plan(
                seen,
                self.world.first_row,
                flat_rows,
                t.rows[:, 2:],
                region,
                t.starts,
                self.discount,
            )
            t.rows[:], t.first_option[:], contest.opinion = plan
        t.usage[:] *= 0.5
        shares = contest.shares(
            has_options=bool(t.first_option.any()), exploring=self._exploring(paid=excess.max() > 0)
        )
        if not np.array_equal(shares, t.shares):
            t.shares[:], t.owed[:] = shares, 0.0

    def _exploring(self, *, paid: bool) -> float:
        if self.doorways.finished and paid:
            return _LATE_SHARE
        return 1.0 if self.tally["surveying"][0] else _EARLY_SHARE

    # What it has come to.

    def _kept(self) -> list[int]:
        """The flat agent, and the options that earn their place."""
        t = self.tables
        chosen = np.bincount(t.first_option, minlength=len(t.usage)) > 0
        used = chosen & (t.usage >= _LEAST_USAGE * t.usage.sum())
        return [FLAT, *(k for k in np.flatnonzero(used).tolist() if k != FLAT)]

    def policy(self) -> Policy:
        t, kept = self.tables, self._kept()
        flat_rows = self.best_rows(t.q, t.visits)
        policy: Policy = TablePolicy.taking(self.index, flat_rows)
        if len(kept) > 1 and self._contest_so_far().standing().options_lead:
            planned = t.rows[np.arange(len(t.rows)), t.first_option]
            # Where a dropped option would have started, its action is taken for a step.
            rows = np.column_stack([planned, t.rows[:, kept[1:]]])
            ends = rows == NO_ACTION
            ends[:, FLAT] = True
            place = np.zeros(len(t.usage), np.int64)
            place[kept] = np.arange(len(kept))
            rows = np.where(ends, planned[:, None], rows)
            names, choices = self.index.names(rows), self.index.choices(rows)
            policy = OptionPolicy(names, choices, ends.astype(float), place[t.first_option])
        policy.reusable = self.to_doorways
        if (taken := self._taken()).nnz:
            policy.seen_moves = export_moves(self.index, taken)
        if self.doorways.analysed:
            policy.regions = self.doorways.regions(self.index.state_labels())
        return policy

    def summary(self) -> dict[str, object]:
        t, kept = self.tables, self._kept()
        untried = (
            "max_options allows no other"
            if self.most_options == 1
            else "no option improved on the plain actions"
        )
        result = super().summary() | self._contest_so_far().summary(len(kept), self.sign, untried)
        usage, names = np.array([1.0]), ["flat"]
        if result["options"] != 1:
            usage, names = t.usage[kept] / max(t.usage.sum(), 1), [self._names()[k] for k in kept]
            usage[FLAT] = 1 - usage[1:].sum()
            result["option_length"] = t.played[Role.OPTIONS] / max(self.tally["all_started"][0], 1)
        found = self.doorways.regions(self.index.state_labels()).subgoals
        return result | {"option_usage": usage.tolist(), "option_names": names, "subgoals": found}

    def export(self) -> Checkpoint:
        now = self.tally[0]
        return super().export() | {
            "counts": self.counts.export(),
            "contest": self.contest.export(),
            "doorways": self.doorways.export(),
            "to_doorways": list(map(asdict, self.to_doorways)),
            "noted": list(self.noted.first(now["noted"])),
            "judged": self.judged[: now["judged"]],
            "schedule": [self.round_ends, self.changes, self.changed_at, self.options_due],
        }

    def restore(self, saved: Checkpoint) -> None:
        self.tables = self.tables._replace(
            **{name: saved["tables"][name].copy() for name in ("rows", "usage")}
        )
        super().restore(saved)
        self.counts.restore(saved["counts"])
        self.contest.restore(saved["contest"])
        self.doorways = Doorways.restore(saved["doorways"])
        self.to_doorways = [Option(**each) for each in saved["to_doorways"]]
        for column, part in zip(
            [*self.noted, self.judged], [*saved["noted"], saved["judged"]], strict=True
        ):
            column[: len(part)] = part
        self.round_ends, self.changes, self.changed_at, self.options_due = saved["schedule"]


class _FlatAlone(FlatLearner):
    def summary(self) -> dict[str, object]:
        return super().summary() | flat_summary(WITHOUT_EPISODES)


def tabular_oc_sqo(
    problem: Problem,
    agent: Tabular,
    seed: int,
    budget: Budget,
    most_options: int,
    moves: Checkpoint | None,
) -> Learner:
    if problem.episodic:
        return TabularOCSQO(problem, agent, seed, budget, most_options, moves)
    if moves:
        raise InputError(f"For oc-sqo, {WITHOUT_EPISODES}. Use intra-option.")
    return _FlatAlone(problem, agent, seed, budget)
