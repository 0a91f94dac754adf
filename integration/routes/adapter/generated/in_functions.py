"""A program in the style of TensorFlow 2."""

import tempfile
import threading

import tensorflow as tf

STEPS = 4


class InFunctions:
    PARTS = {  # noqa: RUF012
        "input": ["arguments", "changing", "iterator", "steps", "dataset", "scaled", "keras"],
        "control": [
            *3 * ["none"],
            *["cond", "loop", "write_in_cond", "check", "dropout", "py_function", "nested"],
            "batch_norm",
        ],
        "extra": ["none", "embedding", "embedding", "swap", "clip", "metric"],
        "optimizer": ["sgd", "momentum", "adam", "rmsprop", "adagrad", "by_hand"],
        "traced": ["step", "step", "step", "gradients", "model"],
        "saver": ["none", "checkpoint", "weights", "saved_model"],
        "threads": ["none", "none", "reader", "counters"],
        "evaluation": ["none", "first", "each_step", "eager"],
    }

    def __init__(self, parts, numbers, show):
        self.__dict__.update(parts)
        self.numbers, self.show = numbers, show

    def random(self, *shape):
        return self.numbers.uniform(-1, 1, shape).astype("f")

    def run(self):
        tf.random.set_seed(1)
        self.batches = self.random(STEPS, 4, 3)
        shapes = [(3, 4), (4,), (4, 2)] + [(6, 4)] * (self.extra == "embedding")
        self.weights = [tf.Variable(self.random(*shape)) for shape in shapes]
        self.other, self.count, self.counter = map(tf.Variable, (self.random(4), 0.0, 0.0))
        self.norm = tf.keras.layers.BatchNormalization(momentum=0.5)
        self.norm.build((None, 4))
        self.mean = tf.keras.metrics.Mean()
        self.descent = {
            "momentum": lambda rate: tf.optimizers.SGD(rate, 0.5),
            "adam": tf.optimizers.Adam,
            "rmsprop": tf.optimizers.RMSprop,
            "adagrad": tf.optimizers.Adagrad,
        }.get(self.optimizer, tf.optimizers.SGD)(1 / 64)
        if self.input == "keras":
            return self.fit()
        for name in {"model": ["loss"], "gradients": ["gradients"], "step": ["step"]}[self.traced]:
            setattr(self, name, tf.function(getattr(self, name)))
        self.evaluate = self.loss if self.evaluation == "eager" else tf.function(self.loss)
        bumps = [tf.function(lambda one=one: self.counter.assign_add(one)) for one in (1.0, 2.0)]
        jobs = {"none": [], "reader": [self.weights[0].numpy], "counters": bumps}[self.threads]
        threads = [threading.Thread(target=lambda j=j: [j() for _ in range(20)]) for j in jobs]
        for thread in threads:
            thread.start()
        with tempfile.TemporaryDirectory() as folder:
            self.train(folder)
        for thread in threads:
            thread.join()
        others = [self.other, self.count, self.counter, *self.norm.weights, self.mean.result()]
        self.show([one.numpy() for one in self.weights + self.descent.weights + others])

    def loss(self, x):
        w, b, last, *tables = self.weights
        h = tf.nn.relu6(tf.matmul(x, w) + b)
        for table in tables:
            h += tf.gather(
                table, tf.cast(x[:, 0] > 0, tf.int32) + 2 * tf.cast(x[:, 1] > 0, "int32")
            )
        return tf.reduce_sum(tf.square(tf.matmul(self.in_the_middle(h), last)))

    def in_the_middle(self, h):
        kind, b = self.control, self.weights[1]
        if kind == "cond":
            return tf.cond(tf.reduce_sum(h) > 4, lambda: tf.tanh(h * b), lambda: h * 0.5)
        if kind == "loop":
            return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, h * 0.5), [0, h])[1]
        if kind == "write_in_cond":
            tf.cond(h[0, 0] > 0, lambda: self.count.assign_add(1.0), lambda: self.count + 0)
        if kind == "check":
            with tf.control_dependencies([tf.debugging.assert_less(tf.reduce_max(h), 2.0)]):
                return tf.identity(h)
        if kind == "dropout":
            return tf.nn.dropout(h, 0.5, seed=3)
        if kind == "py_function":
            return h * tf.stop_gradient(tf.py_function(tf.reduce_max, [h], tf.float32))
        if kind == "nested":
            return tf.function(lambda h: tf.tanh(h * b))(h)
        return self.norm(h, training=True) if kind == "batch_norm" else h

    def gradients(self, x):
        with tf.GradientTape() as tape:
            loss = self.loss(x)
        return loss, tape.gradient(loss, self.weights)

    def step(self, x):
        loss, gradients = self.gradients(x)
        w, b = self.weights[:2]
        if self.optimizer == "by_hand":
            for weight, gradient in zip(self.weights, gradients):
                weight.assign_sub(tf.convert_to_tensor(gradient) / 64)
        else:
            self.descent.apply_gradients(zip(gradients, self.weights))
        if self.extra == "swap":
            old = b.read_value(), self.other.read_value()
            b.assign(old[1])
            self.other.assign(old[0])
            return loss + old[0][0]
        if self.extra == "clip":
            w.assign(tf.clip_by_value(w, -0.5, 0.5))
        return self.mean(loss) if self.extra == "metric" else loss

    def steps(self):
        """Functions that each train a little."""
        data = tf.data.Dataset.from_tensor_slices(self.batches)
        if self.input == "scaled":  # by a variable that changes later
            data = data.map(lambda x: x * self.other[0])
        iterator = iter(data.repeat())

        @tf.function
        def several(count):
            for _ in tf.range(count):
                self.step(next(iterator))

        @tf.function
        def epoch():
            for x in data:
                self.step(x)

        one = tf.function(lambda: self.step(next(iterator)))
        for index, x in enumerate(self.batches):
            x = x[: 2 if self.input == "changing" and index == 2 else 4]
            if index == 0 or self.input in ("arguments", "changing"):
                yield lambda x=x: self.step(tf.constant(x))
            else:
                yield {"steps": lambda: several(tf.constant(2)), "dataset": epoch}.get(
                    self.input, one
                )

    def train(self, folder):
        probe = tf.fill((4, 3), 0.125)
        checkpoint = tf.train.Checkpoint(weights=self.weights, optimizer=self.descent)
        if self.evaluation == "first":
            self.show(self.evaluate(probe))
        for index, step in enumerate(self.steps()):
            try:
                self.show(step())
            except tf.errors.InvalidArgumentError:
                print("skipped")
            if self.evaluation in ("each_step", "eager"):
                self.show(self.evaluate(probe * 0.125))
            if index == 0:
                kept = [one.numpy() for one in self.weights]
                path = checkpoint.save(f"{folder}/model") if self.saver == "checkpoint" else None
            elif index == 2 and path:
                checkpoint.restore(path)
            elif index == 2 and self.saver == "weights":
                for weight, value in zip(self.weights, kept):
                    weight.assign(value)
        if self.saver == "saved_model":
            module = tf.Module()
            module.w = self.weights[0]
            module.call = tf.function(lambda x: x @ module.w, [tf.TensorSpec((4, 3))])
            tf.saved_model.save(module, folder)
            loaded = tf.saved_model.load(folder)
            self.show(loaded.call(probe))

    def fit(self):
        layers = tf.keras.layers
        middle = {"batch_norm": self.norm, "dropout": layers.Dropout(0.5)}.get(self.control)
        stack = [layers.Dense(4, input_shape=[3]), layers.ReLU(6.0), middle, layers.Dense(2)]
        model = tf.keras.Sequential([layer for layer in stack if layer])
        model.compile(self.descent, "mse", steps_per_execution=1 + (self.control == "loop"))
        x = self.batches.reshape(-1, 3)
        checks = (x[:4], x[:4, :2]) if self.evaluation != "none" else None
        history = model.fit(x, x[:, :2], 4, 2, verbose=0, shuffle=False, validation_data=checks)
        self.show(history.history, model.get_weights(), model.predict(x[:4]))
