"""Repeated measurements, and their range."""

import time

import numpy as np

ROUNDS = 5


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turn(*rivals, rounds=ROUNDS):
    """Each one's seconds in each round. Taking turns, they share any change in the machine's speed."""
    return np.transpose([[seconds(work) for work in rivals] for _ in range(rounds)])


def span(values, digits=2):
    return f"{min(values):,.{digits}f} to {max(values):,.{digits}f}"
