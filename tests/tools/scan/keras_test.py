"""`samebits scan`, on the files that the installed Keras writes."""

import base64
import inspect
import json
import re
import zipfile

import h5py
import numpy as np
import pytest
import tensorflow as tf

import samebits
from samebits import SamebitsError
from tests.support.programs import command

keras, layers = tf.keras, tf.keras.layers
IS_KERAS_3 = hasattr(keras, "ops")
SUFFIX = ".keras" if IS_KERAS_3 else ".h5"
needs_keras_3 = pytest.mark.skipif(not IS_KERAS_3, reason="Only Keras 3 writes that.")
# A code object with the shorter header of an old Python.
FOREIGN_CODE = base64.b64encode(b"c\1\0\0\0\1\0\0\0\2\0\0\0C\0\0\0s\x08\0\0\0").decode()


class Mine(layers.Layer):
    def call(self, x):
        return x


def relu6_after_dense(x):
    return layers.ReLU(6.0)(layers.Dense(2)(x))


def model_ending_in(last):
    x = keras.Input((3,))
    return keras.Model(x, last(relu6_after_dense(relu6_after_dense(x))))


def saved(model, path):
    model.save(str(path))
    return path


def gradients_in(path):
    report = samebits.scan(path, load=True)
    assert report.added_by_training == {}
    assert "loss, metrics and optimizer" in repr(report)
    return [node.op for node in report.served].count("Relu6Grad")


@pytest.mark.parametrize("suffix", sorted({".h5", SUFFIX}))
def test_a_model_is_built_only_on_request(tmp_path, suffix):
    plain = saved(model_ending_in(layers.Lambda(lambda x: 2 * x)), tmp_path / f"plain{suffix}")
    with pytest.raises(SamebitsError, match="With --load, Keras builds it, which may run code"):
        samebits.scan(plain)
    renamed = plain.rename(tmp_path / "plain.bak") or tmp_path / "plain.bak"
    report = json.loads(command("scan", "--json", "--load", renamed).stdout)
    assert [node["op"] for node in report["served"]] == 2 * ["Relu6Grad"]
    assert report["has_float32_matmuls"]
    with pytest.raises(SamebitsError, match="It needs Mine, a custom layer"):
        samebits.scan(saved(model_ending_in(Mine()), tmp_path / f"custom{suffix}"), load=True)


@pytest.mark.parametrize(
    "arranged",
    [lambda a, b, c: {"z": a, "y": b, "x": c}, lambda a, b, c: {"pair": [a, b], "x": c}],
    ids=["dict", "nested"],
)
def test_inputs_may_come_in_any_structure(tmp_path, arranged):
    inputs = [keras.Input((n,), name=name) for n, name in enumerate("zyx", 1)]
    model = keras.Model(arranged(*inputs), {"out": relu6_after_dense(layers.concatenate(inputs))})
    assert gradients_in(saved(model, tmp_path / f"model{SUFFIX}")) == 1


@pytest.mark.parametrize("has_a_head", [True, False])
def test_a_frozen_base_has_no_gradients(tmp_path, has_a_head):
    base = model_ending_in(layers.Dense(2))
    base.trainable = False
    head = [layers.Dense(2), layers.ReLU(6.0)] * has_a_head
    model = keras.Sequential([layers.InputLayer((3,)), base, *head])
    assert gradients_in(saved(model, tmp_path / f"model{SUFFIX}")) == has_a_head


@pytest.mark.skipif(IS_KERAS_3, reason="Only Keras 2 saves a loss on any tensor.")
def test_a_loss_inside_the_model_has_its_gradients(tmp_path):
    x = keras.Input((3,))
    model = keras.Model(x, layers.Dense(1)(x))
    model.add_loss(layers.GlobalAveragePooling1D()(layers.Reshape((2, 1))(relu6_after_dense(x))))
    assert gradients_in(saved(model, tmp_path / "model.h5")) == 1


@needs_keras_3
def test_a_model_may_know_its_inputs_only_from_a_call(tmp_path):
    model = keras.Sequential([layers.Concatenate(), layers.Dense(3), layers.ReLU(6.0)])
    model([np.ones([2, 3]), np.ones([2, 2])])
    assert gradients_in(saved(model, tmp_path / "model.keras")) == 1


@needs_keras_3
def test_a_model_may_be_a_folder(tmp_path):
    model = saved(model_ending_in(layers.Lambda(lambda x: 2 * x)), tmp_path / "model.keras")
    with zipfile.ZipFile(model) as archive:
        archive.extractall(tmp_path / "folder.keras")
    for given in ("folder.keras", "folder.keras/config.json", "folder.keras/model.weights.h5"):
        with pytest.raises(SamebitsError, match=r"folder\.keras: It is a Keras model"):
            samebits.scan(tmp_path / given)
    assert gradients_in(tmp_path / "folder.keras") == 2


@pytest.mark.parametrize("load", [False, True])
def test_weights_are_called_that(tmp_path, load):
    model = model_ending_in(layers.Dense(2000))
    model.save_weights(str(tmp_path / "whole.weights.h5"))
    if "max_shard_size" in inspect.signature(model.save_weights).parameters:
        model.save_weights(tmp_path / "sharded.weights.json", max_shard_size=1.6e-5)
        assert len(list(tmp_path.glob("sharded*.h5"))) > 1
    for path in (tmp_path, *tmp_path.iterdir()):
        with pytest.raises(SamebitsError, match=r"only weights, and no model\. Give the file"):
            samebits.scan(path, load=load)


def test_other_files_in_the_same_formats_are_no_keras_models(tmp_path):
    np.savez(tmp_path / "data.npz", x=1)
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = 1
    for path in tmp_path.iterdir():
        with pytest.raises(SamebitsError, match="but no Keras model"):
            samebits.scan(path, load=True)


def test_a_lambda_from_another_python_is_called_that(tmp_path):
    path = saved(model_ending_in(layers.Lambda(lambda x: 2 * x)), tmp_path / "model.h5")
    with h5py.File(path, "r+") as file:
        config = file.attrs["model_config"]
        config = config.decode() if isinstance(config, bytes) else config
        config, count = re.subn(r'"[4Y]wEA[^"]+"', f'"{FOREIGN_CODE}"', config)
        file.attrs["model_config"] = config.encode()
    assert count == 1
    with pytest.raises(SamebitsError, match="Lambda layer that was saved by another Python"):
        samebits.scan(path, load=True)
