"""Settings of Option-Critic and OC-SQO."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field

from sojourn.agents.agent import Count, NonNegative, Positive, Share
from sojourn.agents.deep.settings import OnPolicy
from sojourn.agents.tabular.settings import Tabular

OptionCount = Annotated[int, Field(ge=1, le=256)]


class OptionCritic(OnPolicy, Tabular):
    """Option-Critic with a given number of options.

    With `options="auto"` it is OC-SQO, which chooses how many.
    """

    family: ClassVar[str] = "option-critic"

    options: OptionCount | Literal["auto"] = 4
    """How many options to learn."""
    form: Literal["tabular", "deep"] | None = None
    """By default tabular if the observations and actions are finite."""
    update: Literal["clipped", "one-step"] | None = None
    """The deep form's rule: PPO's, or that of the paper's Algorithm 1."""
    deliberation_cost: NonNegative | Literal["auto"] | None = None
    """ξ, charged each time that an option ends. Auto, for the deep form, follows the returns' spread."""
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

    initial_options: Literal["subgoals", "blank"] | None = None
    """Whether tabular options start by leading to the subgoals that exploration finds."""
    estimate: Literal["subgoals", "visits"] | None = None
    """What OC-SQO's first guess counts: bottlenecks, or the paper's most visited states."""
    search: Literal["race", "sweep"] | None = None
    """Whether OC-SQO halves a few counts around its guess, or trains them all in full as the paper does."""
    max_options: OptionCount | None = None
    """c, the largest count that OC-SQO tries."""
    exploration_episodes: Count | None = None
    """d, the random episodes behind the estimate from visits."""
    candidate_seeds: Annotated[int, Field(ge=1, le=100)] | None = None
    """How many times OC-SQO trains each count."""

    @property
    def name(self) -> str:
        return "oc-sqo" if self.options == "auto" else self.family

    @classmethod
    def as_published(cls) -> Self:
        """OC-SQO with the paper's estimate and sweep."""
        return cls(options="auto", estimate="visits", search="sweep", candidate_seeds=1)
