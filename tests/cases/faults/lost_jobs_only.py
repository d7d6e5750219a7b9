"""Route each arrival to one of several queues. Only a lost job costs, so the gain is nearly 0."""

import numpy as np
from scipy import sparse

from sojourn import SMDP


def model(queues=2, places=100, load=0.2):
    jobs = np.indices((places + 1,) * queues).reshape(queues, -1)
    strides, here = (places + 1) ** np.arange(queues)[::-1], np.arange(jobs.shape[1])
    speeds = 1 + 0.25 * np.arange(queues)
    arrivals = load * speeds.sum()
    total = arrivals + speeds.sum()

    def event(rate, to):
        return sparse.csr_array(
            (np.full(len(here), rate / total), (here, to)), shape=(len(here),) * 2
        )

    served = sum(event(speeds[k], here - strides[k] * (jobs[k] > 0)) for k in range(queues))
    routed = [
        served + event(arrivals, here + strides[k] * (jobs[k] < places)) for k in range(queues)
    ]
    losses = 100 * arrivals * (jobs == places).ravel()
    return SMDP.from_arrays(
        sparse.vstack(routed),
        state_index=np.tile(here, queues),
        cost_rate=losses,
        duration=1 / total,
    )
