"""The options of a deep run: one to each landmark, their learning, and the copies that follow them.

An explorer heads for the landmark k with the highest V_k(s)^0.3 / √visits, and there wanders over new ground.
If a reward is no longer where it was, it begins with the landmarks around that place.
The options candidate heads for the highest V_k(s) payoff_k, and there leaves the flat agent to act.
After a search, a landmark is also put where a reward came.
"""

from dataclasses import astuple

import numpy as np

from sojourn.agents.deep.reaching import ReachLearner
from sojourn.agents.oc_sqo.contest import Role
from sojourn.agents.oc_sqo.payoffs import Payoffs
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.storage import Checkpoint
from sojourn.experience.batch import Batch, Step
from sojourn.experience.landmarks import MOST_LANDMARKS, Landmarks, Visit
from sojourn.policies.library import Library
from sojourn.policies.pilot import ARRIVAL, NO_TARGET, Pilot, steps_for
from sojourn.spaces.places import distances

_LEARN_EVERY, _SETTLED_EVERY = 128, 2048
_BURSTS_TO_SETTLE = 200
"""Learning slows down once so many bursts have passed without a new landmark."""
_NEARNESS = 0.3
_BURSTS_FOR_A_REWARD, _BURSTS_FOR_A_FAILURE = 64, 24
_WANDERING_NOISE = 0.1
_PENALTY = 0.7
"""The share of its value that an option loses by a penalty, which is worth a detour of 23 steps."""
_RARE = 0.05
"""Penalties on more than this share of steps count for less, or nothing far would seem within reach."""
_RADII_AROUND, _VISITS_AROUND = 4, 50
"""How far around a lost reward it searches first, and until each landmark there has how many visits."""
_VISITS_FOR_A_TRY = 8
"""Heading for a landmark counts as visits, so that one that cannot be reached loses its draw."""


class Guide:
    def __init__(
        self, batch: Batch, landmarks: Landmarks, moves: np.ndarray, discount: float, seed: int
    ) -> None:
        self.batch, self.landmarks, self.moves, self.seed = batch, landmarks, moves, seed
        self.rng = np.random.default_rng([seed, 2])
        self.payoffs = Payoffs(batch.count, discount)
        self.pilots = [Pilot() for _ in range(batch.count)]
        self.last_moves = np.zeros(batch.count, np.int64)
        self.tries = np.zeros(MOST_LANDMARKS)
        self.starts = np.zeros(MOST_LANDMARKS)
        """A fading count of the times that the options candidate chose each."""
        self.lost_reward = NO_TARGET
        self.unlearnt_steps = self.quiet_bursts = self.bursts = self.started = 0
        self._masks: Bools | None = None
        self._learner: ReachLearner | None = None

    @property
    def learner(self) -> ReachLearner:
        """Only once the landmarks have been gauged."""
        if self._learner is None:
            self._learner = ReachLearner(self.landmarks.points.shape[1], len(self.moves), self.seed)
        return self._learner

    @property
    def has_settled(self) -> bool:
        return self.quiet_bursts >= _BURSTS_TO_SETTLE

    @property
    def subgoal_payoffs(self) -> Floats:
        return np.maximum(self.payoffs.means(len(self.landmarks)), 0)

    def steer(self, actions: np.ndarray, roles: Ints) -> tuple[np.ndarray, Ints]:
        """The actions to take in place of the flat agent's, and the landmark that each copy heads for."""
        self._masks = self.batch.masks
        targets, places = np.full(len(roles), NO_TARGET), self.landmarks.places
        if places is None or not roles.any():
            return actions, targets
        actions, points = actions.copy(), places(self.batch.observations)
        reach = self.learner.network.reach(points, len(self.landmarks))
        apart = self.landmarks.apart(points)
        for copy in np.flatnonzero(roles != Role.FLAT).tolist():
            pilot, exploring = self.pilots[copy], roles[copy] == Role.EXPLORER
            mask = None if self.batch.masks is None else self.batch.masks[copy]
            choose = self._least_visited if exploring else self._best_paying
            heading = pilot.target
            move = pilot.move(
                reach[copy], apart[copy], self.landmarks.radius, choose, mask, self.rng
            )
            if move is not None:
                targets[copy] = pilot.target
            elif exploring:
                move = self._wander(points[copy], self.last_moves[copy], mask)
            elif heading != NO_TARGET and apart[copy, heading] > ARRIVAL:  # it was given up
                self.payoffs.try_out(np.array([heading]))
                self._unsettle(_BURSTS_FOR_A_FAILURE)
            if move is not None:
                actions[copy], self.last_moves[copy] = self.moves[move], move
        return actions, targets

    def _least_visited(self, reach: Floats) -> int:
        visits = 1 + self.landmarks.visits + self.tries[: len(reach)]
        draw = reach**_NEARNESS / np.sqrt(visits) * self.rng.uniform(0.95, 1, len(reach))
        if self.lost_reward != NO_TARGET:
            away = steps_for(self._reach_from(self.landmarks.points[self.lost_reward]))
            unsearched = (away <= _RADII_AROUND * self.landmarks.radius) & (visits < _VISITS_AROUND)
            if unsearched.any():
                draw = np.where(unsearched, draw, -1.0)
            else:
                self.lost_reward = NO_TARGET
        target = int(np.argmax(draw))
        self.tries[target] += _VISITS_FOR_A_TRY
        return target

    def _reach_from(self, point: np.ndarray) -> Floats:
        return self.learner.network.reach(point[None], len(self.landmarks))[0].max(axis=0)

    def _best_paying(self, reach: Floats) -> int:
        target = int(np.argmax(reach * self.subgoal_payoffs))
        self.started += 2  # this option, and the flat agent's turn after it
        self.starts *= 0.99
        self.starts[target] += 1
        return target

    def _wander(self, point: np.ndarray, last: int, mask: Bools | None) -> int:
        draw = self.learner.steps.novelty(point, self.landmarks)
        draw += _WANDERING_NOISE * self.rng.random(len(draw))
        draw[last] += (
            _WANDERING_NOISE / 2
        )  # where all moves are alike, going straight on covers most
        return int(np.argmax(draw if mask is None else np.where(mask, draw, -1.0)))

    def observe(
        self,
        visit: Visit | None,
        actions: np.ndarray,
        step: Step,
        excess: Floats,
        penalised: Bools,
        *,
        rare_rewards: bool = False,
    ) -> None:
        for copy in step.last:
            self.pilots[copy] = Pilot()
        if visit is None:
            return
        if visit.sources is not None:
            self.quiet_bursts = 0
            if visit.renumbered is not None:
                self._renumber(visit.sources, visit.renumbered)
        moves = actions if actions.ndim == 1 else distances(actions, self.moves).argmin(axis=1)
        harm = np.zeros(len(moves))
        if penalised.any():
            harm[penalised] = _PENALTY * _RARE / max(self.payoffs.shortfalls, _RARE)
        harm[step.terminated & (excess <= 0)] = 1.0
        self.learner.add(visit, moves, step.terminated, harm, self._masks_around(step))
        self.unlearnt_steps += len(moves)
        finders = np.flatnonzero((excess > 0) & rare_rewards).tolist()
        is_first_find = bool(finders) and not self.subgoal_payoffs.any()
        for copy in finders:
            self._mark_the_reward(visit, copy)
        at = self.landmarks.apart(visit.before) <= ARRIVAL
        at[excess > 0] |= self.landmarks.apart(visit.after[excess > 0]) <= ARRIVAL
        self.payoffs.credit(at, excess, step.over)
        if is_first_find and self.subgoal_payoffs.any():
            self._catch_up()

    def _masks_around(self, step: Step) -> Bools | None:
        if self._masks is None or self.batch.masks is None:
            return None
        masks = np.stack([self._masks, self.batch.masks], axis=1)
        for copy, (_, mask) in step.last.items():
            masks[copy, 1] = mask
        return masks

    def _mark_the_reward(self, visit: Visit, copy: int) -> None:
        """Put a landmark where it came, since a flat agent that has never been paid would not find it."""
        landmarks = self.landmarks
        apart = landmarks.apart(visit.after[[copy]])[0]
        if apart.min() <= ARRIVAL or len(landmarks) == MOST_LANDMARKS:
            return
        # The closest landmark may lie across a wall, so the new option starts as the quickest one.
        quickest = self._reach_from(visit.before[copy]).argmax()
        self.learner.copy_heads(np.append(np.arange(len(landmarks)), quickest))
        landmarks.place(visit.after[copy], visit.sketches[copy])
        self._unsettle(_BURSTS_FOR_A_REWARD)

    def _catch_up(self) -> None:
        """The options are about to be relied on, and young ones do not yet lead far."""
        for _ in range(max(_BURSTS_FOR_A_REWARD, _BURSTS_TO_SETTLE - self.bursts)):
            self.learner.learn(self.landmarks, self.rng)
            self.bursts += 1

    def _unsettle(self, bursts: int) -> None:
        self.quiet_bursts = min(self.quiet_bursts, _BURSTS_TO_SETTLE - bursts)

    def _renumber(self, sources: Ints, renumbered: Ints) -> None:
        self.payoffs.keep(sources)
        for counts in (self.tries, self.starts):
            counts[:] = np.bincount(renumbered, counts[: len(renumbered)], len(counts))
        self.pilots, self.lost_reward = [Pilot() for _ in self.pilots], NO_TARGET

    def learn(self, *, relied_on: bool = True) -> None:
        """If enough steps have come since it last did.

        In a game whose picture never repeats, options would never settle. So unless they are
        `relied_on`, only their first bursts come quickly.
        """
        is_slow = self.has_settled if relied_on else self.bursts >= _BURSTS_TO_SETTLE
        if self.unlearnt_steps >= (_SETTLED_EVERY if is_slow else _LEARN_EVERY):
            self.learner.learn(self.landmarks, self.rng)
            self.unlearnt_steps = 0
            self.quiet_bursts += 1
            self.bursts += 1

    def forget_rewards(self, best: list[int]) -> None:
        """`best` are the subgoals that have stopped paying, the best first."""
        self.lost_reward = best[0] if best else NO_TARGET
        self.learner.steps.begin_search()
        self.payoffs.sums[:] = self.starts[:] = self.tries[:] = self.landmarks.visits[:] = 0

    def kept(self, most: int) -> list[int]:
        """The subgoals that earn their place: the best paying, and any that takes a tenth of the starts."""
        payoffs = self.subgoal_payoffs
        starts = self.starts[: len(payoffs)]
        used = (payoffs > 0) & ((starts > 0.1 * starts.sum()) | (payoffs == payoffs.max(initial=0)))
        return [k for k in np.argsort(-payoffs).tolist() if used[k]][:most]

    def library(self, kept: list[int]) -> Library | None:
        """None if the options were never trained."""
        if not self.bursts:
            return None
        count, learner = len(self.landmarks), self.learner
        reach = learner.network.reach(self.landmarks.points, count)
        return Library(
            landmarks=self.landmarks.export(),
            action_space=self.batch.decoder.space.export(),
            weights=learner.network.weights(count),
            steps=learner.steps.export(),
            kept=kept,
            payoffs=self.subgoal_payoffs[kept],
            best_moves=reach.argmax(axis=1).astype(np.int8),
            reach=reach.max(axis=1),
        )

    def inherit(self, library: Library) -> None:
        self.landmarks.restore(library.landmarks)
        self.learner.inherit(library.weights, library.steps)
        self.forget_rewards(library.kept)
        self.bursts = self.quiet_bursts = _BURSTS_TO_SETTLE

    def export(self) -> Checkpoint:
        return {
            "rng": self.rng.bit_generator.state,
            "payoffs": self.payoffs.export(),
            "pilots": [astuple(pilot) for pilot in self.pilots],
            "arrays": [self.last_moves, self.tries, self.starts],
            "counts": [self.lost_reward, self.unlearnt_steps, self.quiet_bursts, self.bursts],
            "started": self.started,
            "learner": self._learner and self._learner.export(),
        }

    def restore(self, saved: Checkpoint) -> None:
        self.rng.bit_generator.state = saved["rng"]
        self.payoffs.restore(saved["payoffs"])
        self.pilots = [Pilot(*each) for each in saved["pilots"]]
        self.last_moves, self.tries, self.starts = (each.copy() for each in saved["arrays"])
        self.lost_reward, self.unlearnt_steps, self.quiet_bursts, self.bursts = saved["counts"]
        self.started = saved["started"]
        if saved["learner"]:
            self.learner.restore(saved["learner"])
