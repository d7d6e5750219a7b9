"""New goals on nine rooms as cells: the steps until the route is within 20% of the best."""

from tabulate import route_table

import sojourn

if __name__ == "__main__":
    found = sojourn.subgoals("nine-rooms", seed=10)
    print(f"The subgoals took {found.steps:,} steps.")
    experiment = {
        "name": "reuse",
        "problems": [
            {"problem": "nine-rooms", "name": "In the far room"},
            {"problem": "nine-rooms", "name": "Anywhere", "arguments": {"goal": "anywhere"}},
        ],
        "agents": [
            {"agent": "oc-sqo", "name": "oc-sqo with options", "options_from": found},
            {"agent": "intra-option", "name": "intra-option", "options_from": found},
            "oc-sqo",
            {"agent": "q-learning", "name": "replay", "settings": {"replay": True}},
            "planner",
        ],
        "seeds": 10,
        "steps": 60_000,
        "eval_every": 1000,
    }
    route_table(sojourn.compare(experiment))
