"""Advantages of Option-Critic, on pairs of a state and the option in force:

    V(s)   = (1 - ε) max_o Q_Ω(s,o) + ε mean_o Q_Ω(s,o)
    U(s,o) = (1 - β_o(s)) Q_Ω(s,o) + β_o(s) (V(s) - ξ)
    δ_t    = r_t - g h_t + γ_t U(s_t+1, o_t) - Q_Ω(s_t, o_t)
    A_t    = δ_t + γ_t λ A_t+1

U is the expectation over switching, so the trace runs on across a switch without bias. γ_t is 0 at a
true end. At a time limit s_t+1 is the episode's last observation, and only the trace is cut. h_t is
the step's discounted time, and g the gain, which is 0 in an episodic problem.
"""

import numpy as np

from sojourn.core.arrays import Bools, Floats, Ints


def of_option(by_option: np.ndarray, option: Ints) -> np.ndarray:
    return np.take_along_axis(by_option, option[..., None], axis=-1)[..., 0]


def worth_of_staying(values: Floats, epsilon: float, deliberation: float) -> Floats:
    """The advantage of continuing each option over choosing again: Q_Ω(s,o) - V(s) + ξ."""
    best, mean = values.max(axis=-1, keepdims=True), values.mean(axis=-1, keepdims=True)
    return values - (best + epsilon * (mean - best)) + deliberation


def value_on_arrival(
    values: Floats, ending: Floats, option: Ints, epsilon: float, deliberation: float
) -> Floats:
    """U(s,o), where `ending` is β."""
    return of_option(values - ending * worth_of_staying(values, epsilon, deliberation), option)


def advantages(errors: Floats, discounts: Floats, over: Bools, trace_decay: float) -> Floats:
    """A from δ, with time along the first axis."""
    result, carried = errors.copy(), trace_decay * discounts * ~over
    for t in reversed(range(len(errors) - 1)):
        result[t] += carried[t] * result[t + 1]
    return result
