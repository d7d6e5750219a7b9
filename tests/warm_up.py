"""Compiles the kernels that most tests need."""

from tempfile import TemporaryDirectory

import sojourn

if __name__ == "__main__":
    queue = sojourn.load("tandem", arguments={"places": 35})
    sojourn.solve(queue).to_dict()
    sojourn.solve(queue, horizon=1)
    sojourn.forecast(queue, 1, runs=2)
    for agent in ("q-learning", "option-critic", "oc-sqo", "planner"):
        with TemporaryDirectory() as out:
            sojourn.train("four-rooms", agent, episodes=2, out=out, progress=False, figures=False)
