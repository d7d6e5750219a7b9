"""Playing one episode of a trained policy, for a GIF."""

from pathlib import Path
from typing import Any

from sojourn.core.errors import InputError
from sojourn.core.storage import replacing
from sojourn.environments.grid_env import GridEnv
from sojourn.report.animation import Frame, with_trail, write_gif
from sojourn.training.folder import problem_of
from sojourn.training.run import GIF, Run

MOST_FRAMES = 500


def film(run: Run, given: Any, seed: int) -> Path:
    manifest, policy = run.manifest, run.policy
    if given is None and not manifest.map and ":" in (manifest.reference or ""):
        raise InputError(
            f"Playing this run would execute {manifest.reference}. To allow that, give it as --problem."
        )
    problem = problem_of(run, given)
    if problem.kind == "model":
        raise InputError(
            "A model has no picture. A GIF needs a map, or an environment that renders."
        )
    frames: list[Frame] = []
    cells = []
    with problem.make_env() as env:
        env.unwrapped.render_mode = "rgb_array"
        (observation, info), over = env.reset(seed=seed), False
        policy.reset(seed)
        while len(frames) < MOST_FRAMES:
            action = None if over else policy.act(observation, info)
            frames.append(
                (
                    problem.picture(env, observation),
                    policy.option,
                )
            )
            cells += [env.cells[observation]] if isinstance(env, GridEnv) else []
            if over:
                break
            observation, _, terminated, truncated, info = env.step(action)
            over = terminated or truncated
    shown = with_trail(frames, cells, len(problem.grid.lines[0])) if problem.grid else frames
    with replacing(run.path / GIF) as partial:
        write_gif(shown, partial, 150 if len(frames) < 100 else 40)
    return run.path / GIF
