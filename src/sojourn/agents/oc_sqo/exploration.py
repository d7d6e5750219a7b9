"""When a deep OC-SQO explores.

If all steps of the first few rollouts pay alike, the flat agent has nothing to learn from, and every copy
searches until one pays more. After such a search, a third of the steps go on exploring

- while the flat agent is starved, with no reward of its own in the last quarter of the steps, and
  options do not yet clearly help; or
- once they do, until half as many steps again have passed since the last new landmark. So the options come
  to cover the places where a later goal may be.

Where every step costs, the flat agent is not idle: its first values are too high, and draw it to what it
has not seen. So the search then waits for 25,000 steps, and takes only half of them.

Penalties give it something to learn too, but need not lead it to a reward. Each one that it meets puts the
search off by half the steps so far, up to that same wait. The search then takes half the steps, or an eighth
while most of the flat agent's episodes are still penalised. There may be no reward, so the share is never
above 50,000 / steps. Where every step pays, a shortfall is what the task is about, and there is no search.

A flat agent that keeps finding rewards by itself has those 25,000 steps without options too, since a step
is worth most to it while it is learning fastest.

It searches again when rewards that came regularly have stopped for twenty times their usual gap, as when
the goal has moved.
"""

from dataclasses import dataclass

from sojourn.core.arrays import Floats

_LATER_SHARE = 1 / 3
_HEAD_START, _SHARED_SEARCH = 25_000, 1 / 2
_WHILE_STRUGGLING = 1 / 8
_DROUGHT, _FEWEST_REWARDS, _SHORTEST_DROUGHT = 20, 10, 2000


@dataclass
class Exploration:
    searches_from: int | None
    """None once there is no more need to."""
    flat_explores: bool = False
    """Whether every step costs."""
    has_searched: bool = False
    until: int = 0
    flat_learnt_at: int = 0
    last_reward: int = 0
    rewards: int = 0
    usual_gap: float = 0.0
    penalised: bool = False

    def start_at(self, steps: int) -> None:
        self.searches_from, self.rewards, self.flat_learnt_at = steps, 0, 0

    def is_searching(self, steps: int) -> bool:
        waits = self.flat_explores and steps < _HEAD_START
        return self.searches_from is not None and steps >= self.searches_from and not waits

    @property
    def is_shared(self) -> bool:
        """Whether the flat agent goes on learning during a search."""
        return self.flat_explores or self.penalised

    @property
    def flat_was_idle(self) -> bool:
        """Whether it has searched, and the flat agent could have done nothing in that time."""
        return self.has_searched and not self.flat_explores

    def share(self, steps: int, *, options_help: bool, flat_struggles: bool = False) -> float:
        if self.is_searching(steps) and self.penalised:
            share = _WHILE_STRUGGLING if flat_struggles else _SHARED_SEARCH
            return min(share, 2 * _HEAD_START / max(steps, 1))
        if self.is_searching(steps):
            return _SHARED_SEARCH if self.is_shared else 1.0
        goes_on = (
            self.has_searched and steps < self.until if options_help else self.is_starved(steps)
        )
        return _LATER_SHARE if goes_on else 0.0

    def flat_has_a_head_start(self, steps: int) -> bool:
        return not self.has_searched and steps // 3 <= self.flat_learnt_at and steps < _HEAD_START

    def is_starved(self, steps: int) -> bool:
        return self.has_searched and self.flat_learnt_at < 3 * steps // 4

    def note_new_place(self, steps: int) -> None:
        self.until = 3 * steps // 2

    def note_penalty(self, steps: int, *, of_the_flat: bool) -> None:
        if self.searches_from is None:
            return
        self.penalised = True
        if of_the_flat and not self.is_searching(steps):
            self.searches_from = max(self.searches_from, min(3 * steps // 2, _HEAD_START))

    def note_rewards(self, steps: int, excess: Floats) -> bool:
        """Returns whether these end a search."""
        if excess.max() > 0:
            if self.rewards:
                weight = 1 / min(self.rewards, 2 * _FEWEST_REWARDS)
                self.usual_gap += weight * (steps - self.last_reward - self.usual_gap)
            self.last_reward, self.rewards = steps, self.rewards + 1
        if not excess.any():
            return False
        was_searching, self.searches_from = self.is_searching(steps), None
        self.has_searched |= was_searching
        return was_searching

    def has_dried_up(self, steps: int) -> bool:
        drought = max(_DROUGHT * self.usual_gap, _SHORTEST_DROUGHT)
        return self.rewards >= _FEWEST_REWARDS and steps - self.last_reward > drought
