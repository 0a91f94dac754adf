"""Parses the graphs in a model's file. TensorFlow lends its message types, and never sees them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, reading, size_of
from samebits.tf import installed
from samebits.tools.scan import keras_files

# 2 GiB is protobuf's own limit. Text has a lower one, because it is parsed at a few megabytes a
# second.
MAX_BYTES, MAX_TEXT_BYTES = 2**31 - 1, 64 << 20
_SAVED_MODEL, _META_GRAPH, _GRAPH = "SavedModel", "MetaGraph", "graph"
_OP = re.compile(r"[\w.>-]+")
_GIVE = "Give a SavedModel, a frozen .pb, a .pbtxt, a .meta or a TensorFlow 1 checkpoint."
_EXPORT = "Export the model as a SavedModel, with model.export(FOLDER) or tf.saved_model.save."
_KERAS = (
    "It is a Keras model, which holds no graph. With --load, Keras builds it, which may run code "
    "from the file. Or scan what model.export(FOLDER) writes."
)
_KERAS_START = (b"PK\3\4", b"\x89HDF")
_CONVERTED = "Give the SavedModel or the graph that it was converted from."
# How files begin that people take for a model, and what to say of each.
_OTHER_KINDS = {
    rb"....TFL3": f"It is a TensorFlow Lite model, whose ops are not TensorFlow's. {_CONVERTED}",
    rb".{12}\t.{8}.{2,12}brain\.Event": f"It is an events file, for TensorBoard. {_GIVE}",
    rb"\xff\xfe|\xfe\xff": "It is text in UTF-16. Save it as UTF-8.",
}
_ONNX = f"It is an ONNX model, whose ops are not TensorFlow's. {_CONVERTED}"
_ONNX_START = re.compile(rb"\x08[\x03-\x20][\x12\x1a\x22\x28\x32\x3a]")  # its version, and a field
_NOT_IN_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]")
# The field that tells each kind in text. The pattern also passes over strings and comments.
_FIELDS = {"meta_graphs": _SAVED_MODEL, "graph_def": _META_GRAPH, "node": _GRAPH}
_FIELD = re.compile(rf'"[^"\\]*(?:\\.[^"\\]*)*"|#.*|\b({"|".join(_FIELDS)})\s*:?\s*[{{<]')


class Model(NamedTuple):
    path: Path
    kind: str
    graphs: list[Any]  # GraphDefs. A SavedModel may hold several.
    # Whether its functions are called by name, so that the graph itself only wraps them.
    is_object_based: bool
    written_by: list[str]  # the versions of TensorFlow, if the file says


def _file_in(folder: Path) -> Path:
    """That of a SavedModel, or of an Estimator's last checkpoint."""
    names = ["saved_model.pb", "saved_model.pbtxt"]
    if (folder / "checkpoint").is_file():
        with reading(folder / "checkpoint") as file:
            last = re.search(rb'model_checkpoint_path: "(?:.*/)?(.*)"', file.read(8192))
        # The stored path's folder is ignored, because the checkpoint may have been moved since.
        names += [f"{last[1].decode(errors='replace')}.meta"] if last else []
        names += ["graph.pbtxt"]
    for name in names:
        if (folder / name).exists():
            return folder / name
    with errors_naming(folder):
        inner = [*folder.glob("*/saved_model.pb"), *folder.glob("*.pbtxt"), *folder.glob("*.meta")]
        if not inner and any(folder.glob("*.index")):
            raise SamebitsError(f"Its checkpoints hold only values, and no graph. {_EXPORT}")
        hint = f"Did you mean {max(inner)}?" if inner else _GIVE
        raise SamebitsError(f"It holds no saved_model.pb. {hint}")


def _file_for(given: Path) -> Path:
    if given.is_dir():
        return _file_in(given)
    prefix = re.sub(r"\.(index|data-\d+-of-\d+)$", "", str(given))
    is_part_of_a_checkpoint = prefix != str(given) or not given.exists()
    if is_part_of_a_checkpoint and Path(f"{prefix}.meta").exists():
        return Path(f"{prefix}.meta")
    if is_part_of_a_checkpoint and Path(f"{prefix}.index").exists():
        with errors_naming(given):
            raise SamebitsError(f"It is a checkpoint with only values, and no graph. {_EXPORT}")
    return given


def _parsed(kind: str, data: bytes | str, path: Path) -> Model:
    from google.protobuf import text_format
    from tensorflow.core.framework.graph_pb2 import GraphDef
    from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    message = {_SAVED_MODEL: SavedModel, _META_GRAPH: MetaGraphDef, _GRAPH: GraphDef}[kind]()
    if isinstance(data, str):  # A newer TensorFlow may have written fields that this one lacks.
        text_format.Merge(data, message, allow_unknown_field=True)
    else:
        message.ParseFromString(data)
    if kind == _GRAPH:
        return Model(path, kind, [message], False, [])
    metas = message.meta_graphs if kind == _SAVED_MODEL else [message]
    is_object_based = any(meta.HasField("object_graph_def") for meta in metas)
    versions = [meta.meta_info_def.tensorflow_version for meta in metas]
    graphs = [meta.graph_def for meta in metas]
    return Model(path, kind, graphs, is_object_based, list(filter(None, versions)))


def _is_a_model(model: Model) -> bool:
    """Almost any message parses as any other, and then has nothing in it, or nonsense."""
    nodes = [node for graph in model.graphs for node in graph.node]
    return bool(nodes) and all(node.name and _OP.fullmatch(node.op) for node in nodes)


def _kinds_to_try(path: Path, data: bytes | str) -> list[str]:
    """A file may have been renamed, so its name only says which to try first."""
    # Text is too slow to parse once for each kind of message, so its field names decide the kind.
    if isinstance(data, str):
        field = next((found[1] for found in _FIELD.finditer(data) if found[1]), None)
        return [_FIELDS[field]] if field else []
    if path.stem == "saved_model":
        return [_SAVED_MODEL, _META_GRAPH, _GRAPH]
    if path.suffix == ".meta":
        return [_META_GRAPH, _SAVED_MODEL, _GRAPH]
    return [_GRAPH, _SAVED_MODEL, _META_GRAPH]


def read(given: Path, load: bool = False) -> Model:
    path = _file_for(given)
    with reading(path) as file:
        start = file.read(4096)
        if start.startswith(_KERAS_START):
            if not load:
                raise SamebitsError(_KERAS)
            installed.require_tensorflow()
            return _parsed(_GRAPH, keras_files.traced(path), path)._replace(
                kind="traced Keras model"
            )
        for pattern, message in _OTHER_KINDS.items():
            if re.match(pattern, start, re.DOTALL):
                raise SamebitsError(message)
        if path.suffix.lower() == ".onnx" or _ONNX_START.match(start):
            raise SamebitsError(_ONNX)
        # TensorFlow writes text or binary under any name, so only the contents can tell.
        is_text = not _NOT_IN_TEXT.search(start)
        size, limit = size_of(file), MAX_TEXT_BYTES if is_text else MAX_BYTES
        if size > limit:
            fix = " Save it in binary form." if is_text else ""
            raise SamebitsError(f"It is too large: {size:,} bytes, over {limit:,}.{fix}")
        file.seek(0)
        data: bytes | str = file.read().decode("utf-8-sig") if is_text else file.read()
    installed.facts()  # imports TensorFlow
    from google.protobuf.message import DecodeError

    with errors_naming(path):
        for kind in _kinds_to_try(path, data):
            try:
                model = _parsed(kind, data, path)
            except (DecodeError, UnicodeError):
                continue
            if _is_a_model(model):
                return model
        raise SamebitsError(f"It is no TensorFlow model, or is damaged. {_GIVE}")
