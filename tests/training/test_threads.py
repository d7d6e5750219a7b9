"""Linear algebra keeps to one thread while Sojourn learns, and the user's setting comes back."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import sojourn
from sojourn.agents.actor.network import Network
from sojourn.core.blas import one_blas_thread
from sojourn.options import regions


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.mark.parametrize(
    ("owner", "name", "work"),
    [
        (
            Network,
            "outputs",
            lambda: sojourn.train("service-rate", "actor", steps=2, figures=False),
        ),
        (regions, "eigsh", lambda: sojourn.subgoals("nine-rooms")),
    ],
    ids=["actor", "subgoals"],
)
def test_tiny_products_get_one_thread(monkeypatch, owner, name, work):
    seen, product = [], getattr(owner, name)

    def counted(*arguments, **named):
        if len(seen) < 3:
            seen.append(blas_threads())
        return product(*arguments, **named)

    monkeypatch.setattr(owner, name, counted)
    with threadpool_limits(2, "blas"):
        work()
        assert blas_threads() == {2}
    assert seen == [{1}] * 3


def test_overlapping_work_leaves_the_users_setting():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, "blas"):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == {2}


@pytest.mark.parametrize("problem", ["four-rooms", "FrozenLake-v1"])
def test_numpy_integers_count_as_pythons(problem):
    def outcome(whole):
        agent = sojourn.OptionCritic(options=whole(2))
        run = sojourn.train(problem, agent, steps=whole(300), seed=whole(3), figures=False)
        found = sojourn.subgoals(problem, steps=whole(2000), seed=whole(3), out=whole.__name__)
        files = run.path / "run.json", run.path / "metrics.csv"
        return [file.read_text() for file in files], found.to_dict()

    assert outcome(np.int64) == outcome(int)
