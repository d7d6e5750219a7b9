"""The iterations for large components, against direct solutions."""

import signal
import threading
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import spsolve

import sojourn
from sojourn.core import activity
from sojourn.core.criterion import Criterion
from sojourn.exact import krylov, linear
from sojourn.exact.decisions import Decisions
from sojourn.exact.graph import components


@pytest.fixture(scope="module")
def heavy():
    return sojourn.load("criss-cross-heavy", arguments={"places": 13}).listed()


@pytest.mark.parametrize("terms", [{}, {"discount_rate": 1e-4}, {"terminal": [(0, 0, 0)]}])
def test_slices_and_a_coarser_chain_give_the_direct_answer(heavy, terms, monkeypatch):
    plain = sojourn.solve(heavy, **terms)
    monkeypatch.setattr(krylov, "_FEWEST_IN_A_SLICE", 500)
    monkeypatch.setattr(linear, "_FEWEST_TO_COARSEN", 2000)
    monkeypatch.setattr(
        linear.Lessons, "for_size", lambda _, size: linear.Lessons(size, size > 2000)
    )
    factor = linear._factor
    monkeypatch.setattr(
        linear, "_factor", lambda a: factor(a) if a.shape[0] <= 2000 else pytest.fail()
    )
    found = sojourn.solve(heavy, **terms)
    assert found.values.to_numpy() == pytest.approx(plain.values.to_numpy(), rel=1e-7, abs=1e-6)
    assert found.score == pytest.approx(plain.score, rel=1e-9)


def test_a_coarser_chain_takes_far_fewer_iterations():
    walk = sparse.diags_array([np.full(119, 0.26), np.full(119, 0.24)], offsets=[-1, 1])
    moves = sparse.kronsum(walk, walk)
    matrix = (sparse.diags_array(moves.sum(axis=1)) - moves).tocsr()
    system, b = linear.RecurrentSystem(matrix, np.ones(120**2)), np.arange(120**2) % 120 * 1.0
    coarse = krylov.Bicgstab(system._operator, system._coarsened, b)
    assert coarse.run(1e-9, 35)
    assert not krylov.Bicgstab(system._operator, system._incomplete, b).run(1e-9, 70)
    bordered = sparse.hstack([matrix[:, :1] + np.ones((len(b), 1)), matrix[:, 1:]])
    assert coarse.best == pytest.approx(spsolve(sparse.csc_array(bordered), b), rel=1e-5, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_components_are_scipys_and_follow_those_that_they_reach(seed):
    rng, n = np.random.default_rng(seed), 200
    targets = np.clip(np.arange(n)[:, None] + rng.integers(-6, 4, (n, 2)), 0, n - 1)
    chain = sparse.csr_array(
        (np.full(2 * n, 0.5), (np.arange(n).repeat(2), targets.ravel())), (n, n)
    )
    model = sojourn.SMDP.from_arrays(chain, state_index=np.arange(n))
    order, first, found = components(Decisions.of_model(model, Criterion("average")), np.arange(n))
    expected = csgraph.connected_components(chain, connection="strong")[1]
    assert ((found[:, None] == found) == (expected[:, None] == expected)).all()
    assert (found[targets] <= found[:, None]).all()
    assert all((found[order[low:high]] == k).all() for k, (low, high) in enumerate(pairwise(first)))


def test_ctrl_c_does_not_wait_for_the_step_in_hand():
    may_go_on, ended = threading.Event(), []

    def work():
        ended.append(threading.current_thread())
        signal.raise_signal(signal.SIGINT)
        may_go_on.wait(30)
        activity.pause()
        ended.append("went on")

    with pytest.raises(KeyboardInterrupt):
        activity.interruptibly(work)
    assert ended[0].is_alive()
    may_go_on.set()
    ended[0].join()
    assert len(ended) == 1


def test_a_long_solve_says_what_it_is_doing(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setattr(activity, "_QUIET_SECONDS", 0)
    sojourn.solve("criss-cross-heavy", arguments={"places": 3}, progress=False)
    assert not capsys.readouterr().err
    sojourn.solve("criss-cross-heavy", arguments={"places": 3})
    assert "Solving 64 states" in capsys.readouterr().err
