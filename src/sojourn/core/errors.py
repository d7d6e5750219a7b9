"""The errors that Sojourn raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class SojournError(Exception):
    """A failure whose message is written for the user."""


class InputError(SojournError, ValueError):
    """A model, file, name or setting cannot be used. The message says where, and the remedy."""


class SolveError(SojournError, ArithmeticError):
    """The solver could not certify an answer to its tolerance."""


class TrainingError(SojournError, RuntimeError):
    """Training had to stop. The last checkpoint is intact."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. The message says how to go on."""


class TrialsFailed(UserWarning):
    """`compare` went on without them."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no choice is close."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lowercase, n=1)
    return f" Did you mean {by_lowercase[close[0]]!r}?" if close else ""
