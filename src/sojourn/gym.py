"""Registers the maps with Gymnasium: import this module, or prefix an id with `sojourn.gym:`."""

import gymnasium

from sojourn.examples.catalogue import MAPS

_ENTRY_POINT = "sojourn.environments.grid_env:GridEnv"
_FLOOR = "sojourn.environments.floor_env:FloorEnv"

gymnasium.register("sojourn/Map-v0", _ENTRY_POINT)
for _name, _path in MAPS.items():
    _title = _name.title().replace("-", "")
    gymnasium.register(f"sojourn/{_title}-v0", _ENTRY_POINT, kwargs={"map": str(_path)})
    gymnasium.register(f"sojourn/{_title}Continuous-v0", _FLOOR, kwargs={"map": str(_path)})
    gymnasium.register(
        f"sojourn/{_title}Pixels-v0", _FLOOR, kwargs={"map": str(_path), "pixels": True}
    )
