"""From an event log to a policy that its data support.

Terms used throughout:

    stay    One sojourn, from a decision to the next. An unfinished stay is right-censored.
    pool    The stays that are taken to share one distribution, usually those of one state and action.
    row     A state-action pair of the fitted model.
    band    A range of readings that is treated as one state.
    tail    The fitted distribution of a pool's durations beyond those that the log shows.
    logged mix, logged practice
            The randomised policy that takes each action as often as the log does.
"""
