"""OC-SQO with networks, on one stream of experience. The flat agent is PPO.

    while no step has paid more than the usual      every copy explores, by options to seldom seen landmarks
    from then on                                    the candidates of `contest` take turns

The options of `guide` learn off-policy from every step. PPO learns from its own steps as it always does.
While options clearly lead, it also learns their returns and imitates their moves, so it may overtake them.
If PPO is to be returned as greedy, it is judged by separate episodes in which it is.
Where the first episodes already tell actions apart and no subgoal appears, as when each step of balancing
pays, the run is exactly that of PPO.

Departures from Liu et al. (2021): they train one Option-Critic for each count, from nothing.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from sojourn.agents.deep.agent import kind_of
from sojourn.agents.deep.guide import Guide
from sojourn.agents.deep.losses import Samples
from sojourn.agents.deep.option_critic_learner import DeepOptionCritic, Rollout
from sojourn.agents.deep.settings import OnPolicySettings
from sojourn.agents.oc_sqo.contest import WITHOUT_EPISODES, Contest, Role, flat_summary
from sojourn.agents.oc_sqo.exploration import Exploration
from sojourn.core.arrays import Bools, Floats, Ints
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.core.storage import Checkpoint
from sojourn.experience.batch import Step
from sojourn.experience.landmarks import GAUGING_STEPS, Landmarks
from sojourn.policies.guided import GuidedPolicy
from sojourn.policies.library import Library
from sojourn.policies.network import OptionNetworkPolicy
from sojourn.policies.pilot import NO_TARGET, moves_of
from sojourn.policies.policy import Policy
from sojourn.problems.problem import Problem
from sojourn.spaces.encoding import Decoder, describe_actions

_IMITATION = 1.0
"""The advantage that an option's move is given, in standard deviations."""
_SILENT_ROLLOUTS = {"vector": 2, "grid": 5, "image": 2}
_TESTED_SHARE = 1 / 8
_USAGE_MEMORY = 10_000


class DeepOCSQO(DeepOptionCritic):
    landmarks: Landmarks

    def __init__(
        self,
        problem: Problem,
        agent: OnPolicySettings,
        seed: int,
        budget: Budget,
        moves: np.ndarray,
        most_options: int,
        library: Library | None = None,
    ) -> None:
        kind = kind_of(problem)
        patience = max(_SILENT_ROLLOUTS[kind] * agent.envs * agent.rollout, GAUGING_STEPS)
        self.contest, self.exploration = Contest(), Exploration(patience)
        self.inherits, self.sees_vectors = library is not None, kind == "vector"
        self.most_options = most_options
        self.contest.opinion = False  # unless a search was needed, only a clear lead keeps options
        super().__init__(problem, agent, seed, budget)
        self.landmarks = Landmarks(self.batch.encoder)
        discount = float(np.exp(-problem.criterion.rate))
        self.guide = Guide(self.batch, self.landmarks, moves, discount, seed)
        if library:
            spaces = library.landmarks["places"]["space"], library.action_space
            self.check_spaces(*spaces)
            self.guide.inherit(library)
            self.exploration.start_at(0)
        self.flights = np.zeros(2)
        """Fading counts of the options candidate's steps under an option, and of all its steps."""
        self.rollout_roles: list[Ints] = []
        self.rollout_targets: list[Ints] = []

    def begin(self) -> None:
        super().begin()
        self.roles = np.full(self.batch.count, Role.FLAT.value)
        self.whole = np.ones(self.batch.count, bool)
        """Whether each copy's episode has had one role throughout, and so counts for it."""
        self.tested = np.zeros(self.batch.count, bool)
        """Whether the flat agent takes its likeliest actions there, to be judged as it would be returned."""
        self.episode = np.tile([[0.0], [0.0], [0.0], [1.0]], self.batch.count)
        """By copy: the length, the return, the discounted return, and the discount so far."""

    def cycle(self) -> None:
        exploration = self.exploration
        if exploration.is_shared or not exploration.is_searching(self.steps):
            self.rollout_roles, self.rollout_targets = [], []
            began, rate = self.steps, self.learning_rate
            with self.acting():
                rollout = self.collect(self._rollout_length())
            # Advantages that are pure noise would be scaled up, and drive the policy anywhere.
            starved = exploration.flat_was_idle and exploration.is_starved(self.steps)
            if not starved or exploration.last_reward > began or rollout.reward.min() < 0:
                self.learn_from(rollout, rate)
            return
        self.whole &= self.roles == Role.EXPLORER
        self.roles[:] = Role.EXPLORER
        self.rollout_roles, self.rollout_targets = [], []
        rows = self.batch.observations
        self.tested[:] = False
        actions = self.batch.random_actions(self.rng)
        self.take(self.steer(actions, actions.copy))
        if self.steps // self.batch.count % 16 == 0:
            self.network.trunk.observe(self.tensor(rows))

    def _rollout_length(self) -> int:
        length = min(self.agent.rollout, self.steps_left)
        if self.inherits and self.exploration.is_starved(self.steps):
            # The options may succeed well within one rollout, and a run is scored only between them.
            return min(length, 1 + self.steps // (8 * self.batch.count))
        return length

    def steer(self, actions: np.ndarray, likeliest: Callable[[], np.ndarray]) -> np.ndarray:
        if self.tested.any():
            actions[self.tested] = likeliest()[self.tested]
        actions, targets = self.guide.steer(actions, self.roles)
        # PPO must not learn from a tested episode, any more than from an explorer's.
        self.rollout_roles.append(np.where(self.tested, Role.EXPLORER, self.roles))
        self.rollout_targets.append(targets)
        guided = self.roles == Role.OPTIONS
        self.flights *= 1 - guided.sum() / _USAGE_MEMORY
        self.flights += np.sum(guided & (targets != NO_TARGET)), guided.sum()
        return actions

    def take(self, actions: np.ndarray) -> tuple[Step, Floats, Floats]:
        step, reward, discount = super().take(actions)
        excess = self._observe(actions, step, reward)
        self.contest.steps += np.bincount(self.roles, minlength=len(Role))
        self._tally(step)
        self._review_the_search(step, excess)
        if step.last:
            self._cast(step.over, whole=True)
        if self.exploration.has_searched or self.exploration.is_searching(self.steps):
            # Those that a search began are finished for later runs, even if this one has dropped them.
            self.guide.learn()
        elif not self.contest.options_rest and self._has_subgoals:
            self.guide.learn(relied_on=self.contest.standing().options_help)
        return step, reward, discount

    def _observe(self, actions: np.ndarray, step: Step, reward: Floats) -> Floats:
        """Show the options this step. Returns each copy's excess over the usual reward, less penalties."""
        guide, exploration = self.guide, self.exploration
        excess = guide.payoffs.excess(reward, step.terminated)
        exploration.flat_explores = guide.payoffs.usual < 0 and not self.inherits
        rare = exploration.has_searched or exploration.is_searching(self.steps)
        penalised = self._penalised(excess)
        guide.observe(self.visit, actions, step, excess, penalised, rare_rewards=rare)
        if penalised.any():
            of_the_flat = bool(penalised[self.roles == Role.FLAT].any())
            exploration.note_penalty(self.steps, of_the_flat=of_the_flat)
        return np.where(penalised, 0.0, excess)

    def _review_the_search(self, step: Step, excess: Floats) -> None:
        contest, exploration = self.contest, self.exploration
        if self.visit and self.visit.sources is not None and not self.landmarks.merged:
            exploration.note_new_place(self.steps)
        if excess[(self.roles == Role.FLAT) & self.whole].any():
            exploration.flat_learnt_at = self.steps
        search_is_over = exploration.note_rewards(self.steps, excess)
        if exploration.has_searched and (search_is_over or step.last):
            # A starved flat agent has not so much as seen the reward, but options may do harm on the way.
            is_likely = exploration.is_starved(self.steps) and not contest.options_earn_less()
            contest.opinion = is_likely or None
        if search_is_over:
            self._cast(~step.over, whole=False)
        if exploration.has_dried_up(self.steps) and contest.standing().options_lead:
            exploration.start_at(self.steps)
            self.guide.forget_rewards(self._kept())
            contest.restart()

    def _penalised(self, excess: Floats) -> Bools:
        """Shortfalls are penalties only where rewards are rare, and most steps pay nothing or cost alike."""
        exploration, payoffs, short = self.exploration, self.guide.payoffs, excess < 0
        is_rare = exploration.searches_from is not None or exploration.has_searched
        return short & (is_rare and payoffs.usual <= 0 and short.any() and payoffs.mostly_pay_alike)

    @property
    def _has_subgoals(self) -> bool:
        are_untried = not self.contest.steps[Role.OPTIONS]
        if are_untried and self.exploration.flat_has_a_head_start(self.steps):
            return False
        return self.most_options > 1 and bool(self.guide.subgoal_payoffs.any())

    @property
    def _flat_is_greedy(self) -> bool:
        if self.agent.greedy is not None:
            return self.agent.greedy
        return self.sees_vectors and not self.exploration.flat_was_idle

    @property
    def _tests_the_flat(self) -> bool:
        return self._flat_is_greedy and self._has_subgoals

    def _cast(self, copies: Bools, *, whole: bool) -> None:
        contest, rng, count = self.contest, self.guide.rng, copies.sum()
        struggles = self.exploration.penalised and contest.flat_falls_short(
            self.guide.payoffs.usual
        )
        exploring = self.exploration.share(
            self.steps, options_help=contest.standing().options_help, flat_struggles=struggles
        )
        shares = contest.shares(has_options=self._has_subgoals, exploring=exploring)
        self.roles[copies] = rng.choice(len(Role), count, p=contest.chances(shares))
        lead_untried = contest.opinion and not len(contest.episodes[Role.OPTIONS])
        if shares[Role.OPTIONS] and lead_untried:
            self.roles[copies] = Role.OPTIONS
        self.whole[copies], self.tested[copies] = whole, False
        if whole and shares[Role.OPTIONS] and self._tests_the_flat:
            drawn = rng.random(count) * shares[Role.FLAT] < _TESTED_SHARE
            self.tested[copies] = drawn & (self.roles[copies] == Role.FLAT)

    def _tally(self, step: Step) -> None:
        length, plain, discounted, discount = self.episode
        length += 1
        plain += step.plain_reward
        discounted += discount * step.reward
        discount *= step.discount
        for copy in step.last:
            only_learning = (
                self._tests_the_flat and self.roles[copy] == Role.FLAT and not self.tested[copy]
            )
            if self.whole[copy] and not only_learning:
                row = np.array([[self.steps, *self.episode[:3, copy]]])
                self.contest.record(Role(self.roles[copy]), row)
            self.episode[:, copy] = 0.0, 0.0, 0.0, 1.0

    def samples(self, rollout: Rollout, ignored: Bools | None = None) -> Samples:
        roles, targets = np.array(self.rollout_roles), np.array(self.rollout_targets)
        if not roles.any():
            return super().samples(rollout)
        flying = (roles == Role.OPTIONS) & (targets != NO_TARGET)
        imitated = flying & self.contest.standing().options_help
        ignored = (roles == Role.EXPLORER) | (flying & ~imitated)
        samples = super().samples(rollout, ignored)
        advantage = torch.where(self.tensor(imitated.ravel()), _IMITATION, samples.advantage)
        return samples._replace(advantage=advantage)

    def _kept(self) -> list[int]:
        return self.guide.kept(self.most_options - 1)

    def policy(self) -> Policy:
        flat, library = super().policy(), self.guide.library(self._kept())
        if library and library.kept and self.contest.standing().options_lead:
            return GuidedPolicy(flat.stored(), library, self.agent.network)
        flat = OptionNetworkPolicy(
            flat.stored() | {"greedy": self._flat_is_greedy}, self.agent.network
        )
        flat.library = library
        return flat

    def _why_none(self) -> str:
        if self.most_options == 1:
            return "max_options allows no other"
        if self.guide.subgoal_payoffs.any():
            return "the flat agent found rewards by itself, and the run ended before options were tried"
        if self.exploration.last_reward and self.exploration.searches_from is not None:
            return "the reward stopped coming, and was not found again"
        return "no place paid more than the usual reward"

    def summary(self) -> dict[str, object]:
        library = self.guide.library(self._kept())
        kept = library.kept if library else []
        sign = -1 if self.problem.objective == "cost" else 1
        result = super().summary() | self.contest.summary(1 + len(kept), sign, self._why_none())
        usage, subgoals = [1.0], library.names(kept) if library else []
        names = ["flat"]
        if result["options"] != 1:
            flying = self.flights[0] / max(self.flights[1], 1)
            result["option_length"] = self.contest.steps[Role.OPTIONS] / max(self.guide.started, 1)
            starts = self.guide.starts[kept] + 1e-9
            usage = [1 - flying, *(flying * starts / starts.sum()).tolist()]
            names += [f"to {subgoal}" for subgoal in subgoals]
        return result | {
            "option_usage": usage,
            "option_names": names,
            "subgoals": subgoals,
            "landmarks": len(self.landmarks),
        }

    def export(self) -> Checkpoint:
        return super().export() | {
            "guide": self.guide.export(),
            "contest": self.contest.export(),
            "exploration": vars(self.exploration),
            "turns": [self.roles, self.whole, self.tested, self.episode, self.flights],
        }

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.guide.restore(saved["guide"])
        self.contest.restore(saved["contest"])
        self.exploration = Exploration(**saved["exploration"])
        self.roles, self.whole, self.tested, self.episode, self.flights = (
            each.copy() for each in saved["turns"]
        )


class _FlatAlone(DeepOptionCritic):
    untried = ""

    def summary(self) -> dict[str, object]:
        return super().summary() | flat_summary(self.untried)


def deep_oc_sqo(
    problem: Problem,
    agent: OnPolicySettings,
    seed: int,
    budget: Budget,
    most_options: int,
    library: Library | None,
) -> DeepOptionCritic:
    moves = moves_of(Decoder(describe_actions(problem.spaces[1])))
    if moves is not None and problem.episodic:
        return DeepOCSQO(problem, agent, seed, budget, moves, most_options, library)
    untried = "there are too many actions for options to be learnt"
    if not problem.episodic:
        untried = WITHOUT_EPISODES
    if library:
        raise InputError(f"The options cannot be used here: {untried}.")
    if agent.greedy is None:
        agent = replace(agent, greedy=kind_of(problem) == "vector")
    learner = _FlatAlone(problem, agent, seed, budget)
    learner.untried = untried
    return learner
