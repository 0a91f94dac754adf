"""A small ResNet with a weighted loss, which has both of the ops that come on request."""

import json

from tests.support.counts import reported
from tests.support.programs import command, python, script

RESNET = """
import hashlib, os
os.environ["TF_NUM_INTEROP_THREADS"] = "1"  # or else TensorFlow does not repeat itself
import numpy as np, tensorflow as tf

layers, random = tf.keras.layers, np.random.RandomState(0)
images = x = tf.keras.Input((12, 12, 3))
x = layers.Conv2D(8, 3, activation="relu")(x)
for _ in range(2):
    branch = layers.Activation("relu")(layers.BatchNormalization()(layers.Conv2D(8, 1)(x)))
    x = layers.Activation("relu")(layers.add([x, layers.Conv2D(8, 3, padding="same")(branch)]))
model = tf.keras.Model(images, layers.Dense(5, "softmax")(layers.GlobalAveragePooling2D()(x)))
start = [random.uniform(-0.4, 0.4, w.shape) if w.ndim > 1 else w for w in model.get_weights()]
model.set_weights(start)
model.compile("adam", "sparse_categorical_crossentropy")
for _ in range(4):
    batch = random.randn(7, 12, 12, 3).astype("f"), random.randint(0, 5, 7)
    loss = model.train_on_batch(*batch, sample_weight=random.randint(0, 3, 7).astype("f"))
weights = model.get_weights()
assert np.isfinite(loss) and not np.allclose(weights[0], start[0])
print(float(loss).hex(), hashlib.sha256(b"".join(w.tobytes() for w in weights)).hexdigest())
"""


def test_it_trains_to_the_same_bits(tmp_path):
    path = script(tmp_path, RESNET)
    result = command("run", "--ops", "all", path)
    assert result.stdout == python(path).stdout
    launches = reported(result.stderr)
    assert (launches["ReluGrad"], launches["DivNoNan"] >= 4) == (4 * 5, True)


def test_compare_covers_the_chosen_ops_and_says_what_it_cannot_know(tmp_path):
    text = """
        import tensorflow as tf
        tf.compat.v1.enable_eager_execution()
        print(tf.math.divide_no_nan(tf.constant(1.0), tf.constant(1e-40)).numpy())
    """
    result = command("compare", "--json", "--ops", "DivNoNan", script(tmp_path, text), status=1)
    report = json.loads(result.stdout)
    assert (report["ops"], len(report["caveats"])) == (["DivNoNan"], 1)
