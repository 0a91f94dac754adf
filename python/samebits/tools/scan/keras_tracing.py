"""`samebits scan --load`: has Keras build a model in a child, and traces a training step."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import re
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any

from samebits.base import child
from samebits.base.errors import SamebitsError
from samebits.tf import installed
from samebits.tools.scan.keras_files import FOLDER, HDF5, ZIP, KerasFile

_EXPORT = "You can export the model where it was made, as a SavedModel, and scan that."
_THIS_PYTHON = "Python {}.{}".format(*sys.version_info)
_MAYBE_ITS_LAMBDA = (
    f"It has a Lambda layer, which may have been saved by another Python than this {_THIS_PYTHON}."
)
# How the versions of Keras say that a file names a class or a function of the user's own.
_UNKNOWN = re.compile(
    r"(?:Could not locate \w+|Unknown \w+(?: function)?:"
    r"|Could not interpret \w+ function identifier:) '?([\w>]+)"
)
# Keras 3 goes by a file's name, though Keras 2 wrote HDF5 under any.
_NAMES = {ZIP: "model.keras", HDF5: "model.h5", FOLDER: "model"}


def traced(file: KerasFile) -> bytes:
    """The GraphDef of the model's forward and backward pass."""
    fix = f"{_MAYBE_ITS_LAMBDA} {_EXPORT}" if file.has_a_lambda else _EXPORT
    options = {"fix": fix, "environment": {"KERAS_BACKEND": "tensorflow"}}
    with tempfile.TemporaryDirectory(prefix="samebits-scan-") as folder:
        link = Path(folder, _NAMES[file.form])
        link.symlink_to(file.path.absolute())
        return child.ask("Building the model", _trace, file._replace(path=link), **options)


def _load(file: KerasFile) -> Any:
    keras = installed.tensorflow().keras
    if not file.is_from_keras_2 or not hasattr(keras, "ops"):  # Only Keras 3 has `ops`.
        return _load_with(keras, file)
    if importlib.util.find_spec("tf_keras"):
        return _load_with(importlib.import_module("tf_keras"), file)
    try:
        return _load_with(keras, file)  # Keras 3 reads many .h5 files of Keras 2.
    except Exception as error:
        if _is_foreign_bytecode(error):
            raise
        unknown = _UNKNOWN.findall(str(error)) if file.form == HDF5 else []
        why = f" It does not know {unknown[-1]}." if unknown else ""
        raise SamebitsError(
            f"It is from Keras 2, and Keras 3 cannot build it.{why} To try Keras 2, run: "
            "pip install tf-keras."
        ) from None


def _load_with(keras: Any, file: KerasFile) -> Any:
    is_new = "safe_mode" in inspect.signature(keras.models.load_model).parameters
    if not (is_new or (file.form == HDF5 and file.is_from_keras_2)):
        raise SamebitsError("This TensorFlow is too old for its format. Scan it with a newer one.")
    # The user has allowed the file's code to run, which a Lambda layer needs.
    unsafe = {"safe_mode": False} if is_new else {}
    if file.form == FOLDER:  # Only a recent Keras opens a folder, and the weights do not matter.
        config = json.loads((file.path / "config.json").read_text(encoding="utf-8"))
        return keras.utils.deserialize_keras_object({**config, "compile_config": None}, **unsafe)
    return keras.models.load_model(str(file.path), compile=False, **unsafe)


def _spec_of(given: Any) -> Any:
    tf = installed.tensorflow()
    if hasattr(given, "type_spec"):
        return given.type_spec
    if getattr(given, "ragged", False):
        return tf.RaggedTensorSpec(given.shape, given.dtype)
    kind = tf.SparseTensorSpec if getattr(given, "sparse", False) else tf.TensorSpec
    return kind(given.shape, given.dtype)


def _specs_of(model: Any) -> Any:
    """In the dicts and lists in which the model takes them."""
    tf = installed.tensorflow()
    if not hasattr(model, "layers"):
        raise SamebitsError(f"It holds a {type(model).__name__}, which is a layer and no model.")
    # A Sequential of Keras 3 has no `input`, and takes what its first layer does.
    for one in (model, *model.layers[:1]):
        inputs = getattr(one, "input", None) if getattr(one, "inputs", None) else None
        if inputs is not None:
            return tf.nest.map_structure(_spec_of, inputs)
    if getattr(model, "inputs", None):
        return tf.nest.map_structure(
            _spec_of, model.inputs if model.inputs[1:] else model.inputs[0]
        )
    # A model that was built by its first call knows only the shapes of that.
    built: dict[str, Any] = getattr(model, "get_build_config", dict)() or {}
    if not built.get("input_shape"):
        raise SamebitsError("The model does not say what inputs it takes.")
    return _specs_of_shapes(built["input_shape"])


def _specs_of_shapes(shapes: Any) -> Any:
    if isinstance(shapes, dict):
        return {key: _specs_of_shapes(value) for key, value in shapes.items()}
    if all(size is None or isinstance(size, int) for size in shapes):
        return installed.tensorflow().TensorSpec(shapes)
    return list(map(_specs_of_shapes, shapes))


def _trace(file: KerasFile) -> bytes:
    tf = installed.tensorflow()
    tf.compat.v1.enable_v2_behavior()
    try:
        model = _load(file)
        specs = _specs_of(model)
        # Keras 3 wraps each of TensorFlow's variables.
        weights = [w if isinstance(w, tf.Variable) else w.value for w in model.trainable_weights]

        def step(inputs: Any) -> Any:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(weights)
                outputs = model(inputs, training=True), model.losses
            tensors = (one for one in tf.nest.flatten(outputs) if one is not None)
            floats = [one for one in tensors if one.dtype.is_floating]
            return floats, tape.gradient(floats, weights) if floats and weights else []

        function = tf.function(step).get_concrete_function(specs)
        return bytes(function.graph.as_graph_def().SerializeToString())
    except SamebitsError as error:
        raise SamebitsError(f"{error} {_EXPORT}") from None
    except Exception as error:  # The file's own code may raise anything.
        raise SamebitsError(f"{_why(error, file)} {_EXPORT}") from None


def _is_foreign_bytecode(error: BaseException | None) -> bool:
    """Whether it was raised where Keras reads a Lambda's code."""
    if error is None:
        return False
    frames = traceback.walk_tb(error.__traceback__)
    is_there = any(frame.f_code.co_name == "func_load" for frame, _ in frames)
    return is_there or _is_foreign_bytecode(error.__context__)


def _why(error: Exception, file: KerasFile) -> str:
    if _is_foreign_bytecode(error):
        return f"It has a Lambda layer that was saved by another Python than this {_THIS_PYTHON}."
    text = str(error).strip() or repr(error)
    unknown = _UNKNOWN.findall(text)
    if unknown:
        return f"It needs {unknown[-1]}, a custom layer or function, or one of a newer Keras."
    # AutoGraph puts a traceback before the error's own words, and Keras the name of the layer.
    text = re.split(r"^    \w+Error: ", text, maxsplit=1, flags=re.MULTILINE)[-1]
    text = re.sub(r"Exception encountered when calling .*\s+|\x1b\[\dm", "", text) or text
    why = f"Keras cannot build it: {text.splitlines()[0][:300].rstrip('.')}."
    is_a_suspect = file.has_a_lambda and not isinstance(error, NameError)
    return f"{why} {_MAYBE_ITS_LAMBDA}" if is_a_suspect else why
