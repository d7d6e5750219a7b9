"""Writing a policy's graph as one self-contained ONNX file."""

import io
import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.metadata import version
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError, Message

from sojourn.core.errors import InputError
from sojourn.core.storage import plain, replacing
from sojourn.networks.graphs import PolicyGraph, Tensors

_PRODUCER = "sojourn"
_OPSET = 20


def write_onnx(
    path: Path, graph: PolicyGraph, metadata: Mapping[str, object], *, masked: bool
) -> None:
    """Export the graph, with an input for the action mask if `masked`. Metadata is stored as JSON."""
    _check_destination(path)
    try:
        with _silence(), torch.random.fork_rng(devices=[]):
            model = _convert(graph.eval(), graph.example(masked=masked))
    except Exception as error:  # the exporter has no one class of errors, and runs the user's code
        raise InputError(f"PyTorch cannot export this network to ONNX. {_cause(error)}") from error
    _strip_notes(model)
    model.producer_name, model.producer_version = _PRODUCER, version("sojourn")
    onnx.helper.set_model_props(model, {k: json.dumps(plain(v)) for k, v in metadata.items()})
    with replacing(path) as partial:
        partial.write_bytes(model.SerializeToString())


def _check_destination(path: Path) -> None:
    if path.suffix != ".onnx":
        raise InputError(f"{path} must end in .onnx.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    if path.exists() and not _is_our_export(path):
        raise InputError(
            f"{path} already exists, and is not an ONNX file exported by Sojourn. "
            "Choose another name."
        )


def _is_our_export(path: Path) -> bool:
    try:
        return (
            path.is_file() and onnx.load_from_string(path.read_bytes()).producer_name == _PRODUCER
        )
    except (OSError, DecodeError):
        return False


def _convert(graph: PolicyGraph, inputs: Tensors) -> onnx.ModelProto:
    # Traced here, since torch.onnx.export would silently settle for a fixed batch size.
    batch = torch.export.Dim("batch")
    shapes = ({name: {0: batch} for name in inputs},)
    try:
        traced = torch.export.export(graph, (inputs,), dynamic_shapes=shapes)
    except Exception:  # the strict tracer is slower, but follows more, such as len(batch)
        traced = torch.export.export(graph, (inputs,), dynamic_shapes=shapes, strict=True)
    outputs = list(graph(inputs))
    program = torch.onnx.export(
        traced,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=shapes,
        opset_version=_OPSET,
        verbose=False,
    )
    assert program is not None
    # The exporter names inner values after their operations, and lets `mean` clash with an output.
    for node in program.model.graph.all_nodes():
        for value in node.outputs:
            if value.name in outputs and value not in program.model.graph.outputs:
                value.name = f"inner.{value.name}"
    onnx.checker.check_model(model := program.model_proto)
    return model


def _cause(error: BaseException) -> str:
    """The first paragraph of the innermost error. PyTorch wraps it in pages of advice."""
    while error.__cause__:
        error = error.__cause__
    paragraph = str(error).strip().split("\n\n")[0]
    return f"{type(error).__name__}: {' '.join(paragraph.split()):.400}"


def _strip_notes(message: Message) -> None:
    """Remove the exporter's notes at every depth. They hold stack traces, with local paths."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            message.ClearField(field.name)
        elif field.message_type:
            for child in [value] if isinstance(value, Message) else value:
                _strip_notes(child)


@contextmanager
def _silence() -> Iterator[None]:
    """The exporter logs, warns and prints about its own internals, even when it succeeds."""
    before, sink = logging.root.manager.disable, io.StringIO()
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sink), redirect_stderr(sink):
            yield
    finally:
        logging.disable(before)
