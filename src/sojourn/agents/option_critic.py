"""Option-Critic and OC-SQO: their settings, and which learner serves them.

                                      on finite spaces           on any others, or if asked
    Option-Critic                     `tabular.option_critic`    `deep.option_critic_learner`
    OC-SQO                            `tabular.oc_sqo`           `deep.oc_sqo_learner`

With `search` as a race or a sweep, `oc_sqo.search` instead trains several Option-Critics and keeps one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, Self

from pydantic import Field

from sojourn.agents.agent import Count, NonNegative, Positive, Share
from sojourn.agents.deep.agent import Defaults, kind_of
from sojourn.agents.deep.ppo import OnPolicy
from sojourn.agents.deep.settings import OnPolicySettings, OptionSettings
from sojourn.agents.learner import Learner
from sojourn.agents.oc_sqo.search import OptionSearch, SearchSettings
from sojourn.agents.tabular.agent import Tabular
from sojourn.agents.tabular.oc_sqo import tabular_oc_sqo
from sojourn.agents.tabular.option_critic import TabularOptionCritic, option_defaults
from sojourn.agents.tabular.q_learning import q_defaults
from sojourn.core.arrays import Floats
from sojourn.core.budget import Budget
from sojourn.core.errors import InputError
from sojourn.model.option import Option
from sojourn.options.inherited import Inherited
from sojourn.policies.stored import OwnCode
from sojourn.policies.termination import Termination, check_rule
from sojourn.problems.problem import Problem

OC_SQO = "oc-sqo"
_OF_OPTION_CRITIC = (
    "update", "deliberation_cost", "option_epsilon", "baseline", "scale_free", "policy_rate",
    "termination_rate", "temperature", "adapts", "initial_options", "estimate",
    "exploration_episodes", "candidate_seeds",
)  # fmt: skip
"""Settings that only trained Option-Critics have, so that OC-SQO with any of them runs a race."""
_LONE_ROLLOUT = 256
OptionCount = Annotated[int, Field(ge=1, le=256)]


class OptionCritic(OnPolicy, Tabular):
    """Option-Critic with a given number of options.

    With `options="auto"` it is OC-SQO, which chooses how many. A subclass changes when options end by
    defining `termination_chance` or `termination_advantage`.
    """

    lists_states = False

    options: OptionCount | Literal["auto"] = 4
    """How many options to learn."""
    form: Literal["tabular", "deep"] | None = None
    """By default tabular if the observations and actions are finite."""
    update: Literal["clipped", "one-step"] | None = None
    """The deep form's rule: PPO's, or that of the paper's Algorithm 1."""
    deliberation_cost: NonNegative | Literal["auto"] | None = None
    """ξ, charged each time that an option ends. The deep form's auto is a margin, and is not charged."""
    option_epsilon: Share | None = None
    """The chance of a random option."""
    baseline: bool | None = None
    """Whether to subtract Q_Ω in the policy gradient."""
    scale_free: bool | None = None
    """Whether tabular gradient steps are divided by the size of the state's advantages."""
    policy_rate: Positive | None = None
    """The step size of the options' policies."""
    termination_rate: Positive | None = None
    """The step size of the options' terminations."""
    temperature: Positive | None = None
    """Of the options' softmax policies."""
    adapts: bool | None = None
    """Whether the tabular values are learnt afresh when a state that always ended the episode does not."""

    initial_options: Literal["subgoals", "blank"] | None = None
    """Whether tabular options start by leading to the subgoals that exploration finds."""
    estimate: Literal["subgoals", "visits"] | None = None
    """What the first guess of a race or sweep counts: bottlenecks, or the paper's most visited states."""
    search: Literal["grow", "race", "sweep"] | None = None
    """Whether OC-SQO adds and drops options in one run, races a few counts, or trains them all."""
    max_options: OptionCount | None = None
    """c, the largest count that OC-SQO tries."""
    exploration_episodes: Count | None = None
    """d, the random episodes behind the estimate from visits."""
    candidate_seeds: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many times a race or sweep trains each count."""

    @classmethod
    def as_published(cls) -> Self:
        """OC-SQO with the paper's estimate and sweep, and on large images its network."""
        return cls(
            options="auto", estimate="visits", search="sweep", candidate_seeds=1, preset="paper"
        )

    def termination_chance(self, learnt: Floats, values: Floats) -> Floats:
        """The chance that each option ends in a state, in training and in the trained policy.

        Args:
            learnt: β, as the termination gradient has made it. The last axis is the options'.
            values: Q_Ω, in the same shape.
        """
        return learnt

    def termination_advantage(self, usual: Floats, values: Floats) -> Floats:
        """What each option gains by going on. Where it is positive, the gradient lowers β.

        Args:
            usual: Q_Ω - V_Ω + ξ. The last axis is the options'.
            values: Q_Ω, in the same shape.
        """
        return usual

    @property
    def label(self) -> str:
        return OC_SQO if self.options == "auto" and not self.is_own else super().label

    @property
    def _own_rule(self) -> Termination | None:
        hooks = {"termination_chance", "termination_advantage"}
        return self if hooks & self._own_methods() else None

    def own_code(self) -> OwnCode:
        return super().own_code()._replace(termination=self._own_rule)

    def with_options(self, inherited: Inherited) -> Self:
        agent, unset = (
            self._inheriting(inherited),
            ("auto", type(self).model_fields["options"].default),
        )
        count = inherited.network.get("options") if inherited.network else len(inherited.options)
        if count is None:
            raise InputError(
                "That run is of dqn, which has no options. Only dqn can start from it."
            )
        if self.options not in (count, *unset):
            raise InputError("The other run brings its own options. Leave their number out.")
        if inherited.library:
            return agent.changed(form="deep", options="auto", search="grow")
        if inherited.network:
            return agent.changed(form="deep", options=count, **inherited.shape)
        return agent

    def _is_deep(self, problem: Problem) -> bool:
        return self.form == "deep" if self.form else not problem.is_finite

    @property
    def grows(self) -> bool:
        """Whether it is OC-SQO on one stream of experience."""
        if self.options != "auto" or self.search:
            return self.options == "auto" and self.search == "grow"
        return not self._own_rule and all(dict(self)[name] is None for name in _OF_OPTION_CRITIC)

    def default_budget(self, problem: Problem) -> Budget:
        searching = self.options == "auto" and not self.grows
        if self._is_deep(problem):
            return Budget(OnPolicy.default_budget(self, problem).steps * (3 if searching else 1))
        usual = Tabular.default_budget(self, problem)
        return Budget(4 * usual.steps) if searching and problem.kind != "map" else usual

    def resolved(self, problem: Problem, budget: Budget) -> Self:
        is_published = self.estimate == "visits" and self.preset == "paper"
        if is_published and not (self._is_deep(problem) and kind_of(problem) == "image"):
            return self.changed(preset=None).resolved(problem, budget)
        if self.grows:
            return self._resolved_to_grow(problem, budget)
        if self._is_deep(problem):
            defaults = self._deep_defaults(problem, budget) | self._search_defaults("deep")
            return self._with_deep_defaults(problem, budget, "in its deep form", defaults)
        if self.deliberation_cost == "auto":
            raise InputError("The tabular form needs a number as its deliberation_cost.")
        defaults = {**option_defaults(problem), **self._search_defaults("tabular")}
        return self._without_a_device().with_defaults("in its tabular form", defaults)

    def _without_a_device(self) -> Self:
        return self.changed(device=None) if self.device in ("auto", "cpu") else self

    def _resolved_to_grow(self, problem: Problem, budget: Budget) -> Self:
        if self._own_rule:
            raise InputError(
                "With search=grow, options end at their subgoals, by no rule of your own."
            )
        growing: Defaults = {"search": "grow", "max_options": 64}
        if not self._is_deep(problem):
            defaults = {**growing, **q_defaults(problem), "form": "tabular"}
            return self._without_a_device().with_defaults("in its tabular form", defaults)
        if self.inherited and not self.inherited.library:
            raise InputError("These options are tables of states, and serve only the tabular form.")
        defaults = self._on_policy_defaults(problem, budget.steps) | growing
        defaults |= {"form": "deep", "greedy": None}
        if self.inherited and self.envs is None:
            # Each further copy would have to travel out before it could help in the search.
            defaults |= {"envs": 1, "rollout": _LONE_ROLLOUT}
        return self._with_deep_defaults(problem, budget, "in its deep form", defaults)

    def _deep_defaults(self, problem: Problem, budget: Budget) -> Defaults:
        room = budget.steps // 100 if self.options == "auto" else budget.steps
        defaults = self._on_policy_defaults(problem, room)
        defaults |= {"update": "clipped", "deliberation_cost": "auto", "option_epsilon": 0.1}
        if self.update != "one-step":
            return defaults
        envs, given = self.envs or defaults["envs"], dict(self)
        fixed = {"rollout": 1, "epochs": 1, "trace_decay": 0.0, "batch_size": envs}
        for key, value in fixed.items():
            if given[key] not in (None, value):
                raise InputError(f"update=one-step fixes the setting {key}. Leave that out.")
        return defaults | fixed

    def _search_defaults(self, form: str) -> Defaults:
        defaults: Defaults = {"form": form}
        searching, by_visits = self.options == "auto", self.estimate == "visits"
        if searching:
            defaults |= {"estimate": "subgoals", "search": "race", "candidate_seeds": 3}
            defaults["max_options"] = 8 if self.search == "sweep" or form == "deep" else 64
            if by_visits:
                defaults["exploration_episodes"] = 20
        if form == "tabular" and not by_visits:
            defaults["initial_options"] = "subgoals" if searching else "blank"
        if form == "tabular":
            defaults["adapts"] = not (searching or self._resumed)
        return defaults

    def learner(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        if self.grows:
            return self._growing(problem, seed, budget)
        if self.search or self.initial_options == "subgoals":
            cap = self.max_options or self.options
            settings = self.fill(SearchSettings, label=self.label, cap=cap)
            return OptionSearch(problem, settings, partial(self._with_count, problem), seed, budget)
        return self._with_count(problem, int(self.options), seed, budget)

    def _growing(self, problem: Problem, seed: int, budget: Budget) -> Learner:
        if self.form == "tabular":
            moves = self.inherited.moves if self.inherited else None
            return tabular_oc_sqo(problem, self, seed, budget, self.max_options or 1, moves)
        from sojourn.agents.deep.oc_sqo_learner import deep_oc_sqo  # needs PyTorch

        settings, library = (
            self.fill(OnPolicySettings),
            self.inherited.library if self.inherited else None,
        )
        return deep_oc_sqo(problem, settings, seed, budget, self.max_options or 1, library)

    def _with_count(
        self,
        problem: Problem,
        count: int,
        seed: int,
        budget: Budget,
        starts: Sequence[Option] = (),
        *,
        racing: bool = False,
    ) -> Learner:
        """The learner for one number of options. Candidates that are `racing` take a core each."""
        if self._own_rule:
            check_rule(self, count)
        if self.form == "tabular":
            return TabularOptionCritic(problem, self, count, seed, budget, starts, self._own_rule)
        from sojourn.agents.deep.option_critic_learner import DeepOptionCritic  # needs PyTorch

        settings = self.fill(OnPolicySettings, threads=1 if racing else self.threads)
        options = self.fill(OptionSettings, options=count, rule=self._own_rule)
        inherited = self.inherited.network if self.inherited else None
        return DeepOptionCritic(problem, settings, seed, budget, options, inherited)
