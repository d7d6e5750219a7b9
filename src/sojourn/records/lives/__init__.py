"""When to replace a unit, from a table of lives or from work orders.

Terms used throughout:

    life    One unit's time in service, from new. It may be right-censored, and left-truncated at `entry`.
    law     A lifetime distribution.
    draw    A random sample of the law and the costs, given the records. Intervals are quantiles over draws.
    gain    The long-run cost per unit time.
    bill    The recorded cost of one job.
    logged practice
            The ages at which the records show units being due for planned replacement.
"""
