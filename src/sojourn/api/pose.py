"""`pose` and `uniformize`."""

from sojourn.agents.actor.chain import UniformizedChain, uniformized
from sojourn.core.budget import check_seed
from sojourn.core.criterion import Terminal, Terms
from sojourn.core.reading import Reading
from sojourn.exact.solver import checked_model
from sojourn.model.dynamics import Dynamics
from sojourn.model.smdp import SMDP
from sojourn.policies.reader import PolicyLike, as_policy
from sojourn.problems.kinds import as_problem
from sojourn.problems.loading import Arguments, Source, as_subject
from sojourn.problems.problem import Problem


def pose(
    problem: Source,
    seed: int = 0,
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
    terminal: Terminal = None,
    arguments: Arguments | None = None,
    encoding: str | None = None,
    column: dict[str, str] | None = None,
    time_unit: str | None = None,
) -> Problem:
    """The Problem that `train` would hand to an agent. Use it to try a learner of your own by hand.

    Args:
        problem: A name that `load` takes, a model, a DataFrame, a map, a Gymnasium environment, or a
            function that makes one.
        seed: Draws a map's goal.
        discount_rate: The α of exp(-α t), or a text such as `8%/year`.
        discount_factor: In place of the rate, the discount for each unit of time.
        terminal: A state where the process ends, or a list of them.
        arguments: Keywords for `gymnasium.make`, or for the function that makes the problem.
        encoding: For a file that is neither Unicode nor Windows-1252.
        column: Maps Sojourn's names for columns to the table's headings.
        time_unit: The model's unit of time, such as `day`.
    """
    reading = Reading(encoding, column, time_unit)
    terms = Terms(discount_rate, discount_factor, terminal)
    subject = as_subject(problem, reading, arguments)
    return as_problem(subject, check_seed(seed), terms, reading.time_unit)


def uniformize(
    model: SMDP | Dynamics,
    policy: PolicyLike,
    *,
    discount_rate: float | str | None = None,
    discount_factor: float | None = None,
) -> UniformizedChain:
    """The α-uniformized chain of a policy, with its exact potentials (Tang et al., 2007).

    Args:
        model: A model without terminal states or instant transitions.
        policy: A solution, or a mapping, function, sequence or table as for `evaluate`.
        discount_rate: The α of exp(-α t). Without a discount, the potentials are those of the average.
        discount_factor: In place of the rate, the discount for each unit of time.
    """
    model, criterion = checked_model(model).posed(Terms(discount_rate, discount_factor))
    return uniformized(model, as_policy(policy, model), criterion)
