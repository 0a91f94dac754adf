"""Parses the graphs in a model's file. TensorFlow lends its message types, and never sees them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, reading, size_of
from samebits.tf import installed

# The first is protobuf's own limit. Its parser of text reads a few megabytes in a second.
MAX_BYTES, MAX_TEXT_BYTES = 2**31 - 1, 64 << 20
_SAVED_MODEL, _META_GRAPH, _GRAPH = "SavedModel", "MetaGraph", "graph"
_OP = re.compile(r"[\w.>-]+")
_FOREIGN = (
    "It is no TensorFlow model, or is damaged. "
    "Give a SavedModel, a frozen .pb, a .pbtxt or a .meta."
)
_KERAS = "It is an archive, as Keras saves them, and has no graph. Use model.export(FOLDER)."


class Model(NamedTuple):
    path: Path
    kind: str
    graphs: list[Any]  # GraphDefs. A SavedModel may hold several.
    # Whether its functions are called by name, so that the graph itself only wraps them.
    is_object_based: bool


def _file_in(path: Path) -> Path:
    if not path.is_dir():
        return path
    for name in ("saved_model.pb", "saved_model.pbtxt"):
        if (path / name).exists():
            return path / name
    with errors_naming(path):
        inner = [*path.glob("*/saved_model.pb"), *path.glob("*.pbtxt"), *path.glob("*.meta")]
        hint = f" Did you mean {max(inner)}?" if inner else ""
        raise SamebitsError(f"It holds no saved_model.pb.{hint}")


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
        return Model(path, kind, [message], False)
    metas = message.meta_graphs if kind == _SAVED_MODEL else [message]
    is_object_based = any(meta.HasField("object_graph_def") for meta in metas)
    return Model(path, kind, [meta.graph_def for meta in metas], is_object_based)


def _is_a_model(model: Model) -> bool:
    """Almost any message parses as any other, and then has nothing in it, or nonsense."""
    nodes = [node for graph in model.graphs for node in graph.node]
    return bool(nodes) and all(node.name and _OP.fullmatch(node.op) for node in nodes)


def _kinds_to_try(path: Path, data: bytes | str) -> list[str]:
    """A file may have been renamed, so its name only says which to try first."""
    if isinstance(data, str):  # Parsing text is too slow to try it three times.
        fields = {"meta_graphs": _SAVED_MODEL, "graph_def": _META_GRAPH, "node": _GRAPH}
        field = re.search(rf"\b({'|'.join(fields)})\s*:?\s*[{{<]", data)
        return [fields[field[1]]] if field else []
    likely = (
        _SAVED_MODEL
        if path.stem == "saved_model"
        else _META_GRAPH
        if path.suffix == ".meta"
        else _GRAPH
    )
    return sorted([_SAVED_MODEL, _META_GRAPH, _GRAPH], key=lambda kind: kind != likely)


def read(given: Path) -> Model:
    path = _file_in(given)
    is_text = path.suffix.lower() in (".pbtxt", ".pbtext", ".txt")
    with reading(path) as file:
        size, limit = size_of(file), MAX_TEXT_BYTES if is_text else MAX_BYTES
        if size > limit:
            fix = " Save it in binary form." if is_text else ""
            raise SamebitsError(f"It is too large: {size:,} bytes, over {limit:,}.{fix}")
        if file.read(4) in (b"PK\3\4", b"\x89HDF"):
            raise SamebitsError(_KERAS)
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
        raise SamebitsError(_FOREIGN)
