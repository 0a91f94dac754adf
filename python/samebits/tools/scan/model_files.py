"""Parses the graphs in a model's file. TensorFlow lends its message types, and never sees them."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import Any, NamedTuple

from samebits.base.errors import SamebitsError
from samebits.base.files import errors_naming, reading, size_of
from samebits.tf import installed
from samebits.tools.scan import keras_files, keras_tracing

# 2 GiB is protobuf's own limit. Text has a lower one, because it is parsed at a few megabytes a
# second.
MAX_BYTES, MAX_TEXT_BYTES = 2**31 - 1, 64 << 20
_SAVED_MODEL, _META_GRAPH, _GRAPH = "SavedModel", "MetaGraph", "graph"
TRACED = "traced Keras model"
_OP = re.compile(r"[\w.>-]+")
_GIVE = "Give a SavedModel, a frozen .pb, a .pbtxt, a .meta or a TensorFlow 1 checkpoint."
_EXPORT = "Export the model as a SavedModel, with model.export(FOLDER) or tf.saved_model.save."
_KERAS = (
    "It is a Keras model, which holds no graph. With --load, Keras builds it, which may run code "
    "from the file. Or scan what model.export(FOLDER) writes."
)
_NO_MODEL = (
    f"It is no TensorFlow model, or is damaged. {_GIVE} Text must be UTF-8. For TensorFlow Lite or "
    "ONNX, give the model that it was converted from."
)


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
        keras = (one for ending in ("keras", "h5", "hdf5") for one in folder.glob(f"*.{ending}"))
        inner = inner or [one for one in keras if ".weights." not in one.name]
        if not inner and any(folder.glob("*.weights.*")):
            raise SamebitsError(keras_files.ONLY_WEIGHTS)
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


def _first_model(data: bytes | str, path: Path) -> Model | None:
    """TensorFlow writes each kind of message under any name."""
    from google.protobuf.message import DecodeError
    from google.protobuf.text_format import ParseError

    for kind in (_GRAPH, _SAVED_MODEL, _META_GRAPH):
        with contextlib.suppress(DecodeError, ParseError, UnicodeError):
            model = _parsed(kind, data, path)
            if _is_a_model(model):
                return model
    return None


def read(given: Path, load: bool = False) -> Model:
    keras = keras_files.found_at(given) if given.exists() else None
    if keras:
        with errors_naming(keras.path):
            if not load:
                raise SamebitsError(_KERAS)
            installed.require_tensorflow()
            return _parsed(_GRAPH, keras_tracing.traced(keras), keras.path)._replace(kind=TRACED)
    path = _file_for(given)
    with reading(path) as file:
        if size_of(file) > MAX_BYTES:
            raise SamebitsError(f"It is too large: {size_of(file):,} bytes, over {MAX_BYTES:,}.")
        data = path.read_bytes()
    installed.facts()  # imports TensorFlow
    with errors_naming(path):
        model = _first_model(data, path)
        if model is None and len(data) > MAX_TEXT_BYTES:
            raise SamebitsError(
                f"It is no binary model, and too large for text: over {MAX_TEXT_BYTES:,} bytes."
            )
        model = model or _first_model(data.decode("utf-8-sig", "replace"), path)
        if model is None:
            raise SamebitsError(_NO_MODEL)
        return model
