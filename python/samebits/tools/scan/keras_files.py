"""`samebits scan --load`: has Keras build a model in a child, and traces a training step."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import re
import zipfile
from pathlib import Path
from typing import Any

from samebits.base import child
from samebits.base.errors import SamebitsError
from samebits.tf import installed

_EXPORT = "You can export the model where it was made, as a SavedModel, and scan that."
# How the versions of Keras say that a file names a class or a function of the user's own.
_UNKNOWN = re.compile(
    r"(?:Could not locate \w+|Unknown \w+(?: function)?:"
    r"|Could not interpret \w+ function identifier:) '?([\w>]+)"
)


def traced(path: Path) -> bytes:
    """The GraphDef of the model's forward and backward pass."""
    options = {"fix": _EXPORT, "environment": {"KERAS_BACKEND": "tensorflow"}}
    return child.ask("Building the model", _trace, path.absolute(), **options)


def _is_from_keras_2(path: Path) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            version = json.loads(archive.read("metadata.json"))["keras_version"]
    else:
        with importlib.import_module("h5py").File(path, "r") as file:
            version = file.attrs.get("keras_version", "")
    return (version.decode() if isinstance(version, bytes) else version).startswith("2.")


def _load(path: Path) -> Any:
    keras = installed.tensorflow().keras
    if not _is_from_keras_2(path) or not hasattr(keras, "ops"):  # Only Keras 3 has `ops`.
        return _load_with(keras, path)
    if importlib.util.find_spec("tf_keras"):
        return _load_with(importlib.import_module("tf_keras"), path)
    try:
        return _load_with(keras, path)  # Keras 3 reads many .h5 files of Keras 2.
    except Exception as error:
        why = f" {_why(error)}" if path.suffix != ".keras" and _UNKNOWN.search(str(error)) else ""
        raise SamebitsError(
            f"It is from Keras 2, and Keras 3 cannot build it.{why} To try Keras 2, run: "
            "pip install tf-keras."
        ) from None


def _load_with(keras: Any, path: Path) -> Any:
    is_new = "safe_mode" in inspect.signature(keras.models.load_model).parameters
    if zipfile.is_zipfile(path) and not is_new:
        raise SamebitsError(
            "This TensorFlow is too old for .keras files. Scan it with a newer one."
        )
    # The user has allowed the file's code to run, which a Lambda layer needs.
    return keras.models.load_model(
        str(path), compile=False, **({"safe_mode": False} if is_new else {})
    )


def _trace(path: Path) -> bytes:
    tf = installed.tensorflow()
    tf.compat.v1.enable_v2_behavior()
    try:
        model = _load(path)
        if not getattr(model, "inputs", None):
            raise SamebitsError("The model does not say what inputs it takes.")
        specs = [tf.TensorSpec(given.shape, given.dtype) for given in model.inputs]

        def step(*inputs: Any) -> Any:
            with tf.GradientTape() as tape:
                outputs = model(list(inputs) if inputs[1:] else inputs[0], training=True)
            floats = [output for output in tf.nest.flatten(outputs) if output.dtype.is_floating]
            return floats, tape.gradient(floats, model.trainable_weights)

        function = tf.function(step).get_concrete_function(*specs)
        return bytes(function.graph.as_graph_def().SerializeToString())
    except SamebitsError as error:
        raise SamebitsError(f"{error} {_EXPORT}") from None
    except Exception as error:  # The file's own code may raise anything.
        raise SamebitsError(f"{_why(error)} {_EXPORT}") from None


def _why(error: Exception) -> str:
    text = str(error).strip() or repr(error)
    unknown = _UNKNOWN.findall(text)
    if unknown:
        return f"It needs {unknown[-1]}, a custom layer or function that is not in the file."
    return f"Keras cannot build it: {text.splitlines()[0][:300].rstrip('.')}."
