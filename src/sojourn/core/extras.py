"""Optional dependencies."""

from importlib.util import find_spec

from sojourn.core.errors import InputError

_MODULE_OF = {
    "deep": "torch",
    "atari": "ale_py",
    "onnx": "onnxscript",
    "simpy": "simpy",
    "cluster": "distributed",
    "tensorboard": "tensorboard",
}


def require(extra: str, purpose: str) -> None:
    if find_spec(_MODULE_OF[extra]) is None:
        raise InputError(
            f"{purpose} needs the extra sojourn[{extra}]. In Sojourn's folder, run: "
            f"pip install '.[{extra}]'"
        )
