"""The heavy criss-cross at scale: `python benchmarks/scale.py [listing] [ten-million] [earlier PYTHON]`.

`earlier` solves the same arrays, a million states, with the Sojourn of another Python and then with this one.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse

import sojourn
from rounds import in_turn, seconds, span
from sojourn import Event

TIMED_SOLVE = """
import sys, time, numpy as np, sojourn
from scipy import sparse
for size in ("small", "large"):  # the first compiles the kernels
    given = np.load(f"{sys.argv[1]}/{size}.npz")
    model = sojourn.SMDP.from_arrays(sparse.load_npz(f"{sys.argv[1]}/{size}-moves.npz"), **given)
    began = time.perf_counter()
    gain = sojourn.solve(model).gain
print(f"{sys.executable}: gain {gain:.8f} in {time.perf_counter() - began:.1f} s")
"""


def on_arrays(places):
    return sojourn.load("criss-cross-heavy", arguments={"places": places}).listed()


def plainly(places):
    def actions(jobs):
        return [0] * (jobs[0] > 0) + [1] * (jobs[2] > 0) or [1]

    def events(jobs, action):
        one, two, three = jobs
        yield Event((min(one + 1, places), two, three), 0.9, cost_rate=one + two + three)
        yield Event((one, two, min(three + 1, places)), 0.9)
        if two:
            yield Event((one, two - 1, three), 1.0)
        if action == 0:
            yield Event((one - 1, min(two + 1, places), three), 2.0)
        elif three:
            yield Event((one, two, three - 1), 2.0)

    return sojourn.SMDP.from_function(events, actions=actions, start=[(0, 0, 0)])


def listing():
    on_arrays(3)
    arrays, plain = in_turn(partial(on_arrays, 99), partial(plainly, 99), rounds=2)
    print(
        f"Listing a million states: {span(arrays)} s against {span(plain)} s, {span(plain / arrays, 1)} times"
    )


def earlier(python):
    with TemporaryDirectory() as folder:
        for size, places in (("small", 35), ("large", 99)):
            model = on_arrays(places)
            rows = model.rows.embedded(0.0)
            sparse.save_npz(
                f"{folder}/{size}-moves",
                sparse.csr_array((rows.weight, rows.target, rows.first)),
                False,
            )
            np.savez(
                f"{folder}/{size}", state_index=model.row_state, cost=rows.cost, duration=rows.time
            )
        for each in (python, sys.executable):
            subprocess.run([each, "-c", TIMED_SOLVE, folder], check=True)


def ten_million():
    began = time.perf_counter()
    model = on_arrays(215)
    print(f"{model}, listed in {time.perf_counter() - began:.0f} s", flush=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    for delay in (2, 7):
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        began = time.perf_counter()
        try:
            sojourn.solve(model)
        except KeyboardInterrupt:
            print(f"Ctrl-C took {time.perf_counter() - began - delay:.2f} s", flush=True)
        time.sleep(5)  # until the step in hand has ended, and its memory is free
    taken = seconds(lambda: print(sojourn.solve(model)))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"Solved in {taken:.0f} s, with {memory:.1f} GB at most")


if __name__ == "__main__":
    if "listing" in sys.argv:
        listing()
    if "earlier" in sys.argv:
        earlier(sys.argv[sys.argv.index("earlier") + 1])
    if "ten-million" in sys.argv:
        ten_million()
