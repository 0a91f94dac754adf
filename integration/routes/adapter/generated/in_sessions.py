"""A program in the style of TensorFlow 1."""

import contextlib
import tempfile
import threading

import numpy as np
import tensorflow.compat.v1 as tf

STEPS = 4


class InSessions:
    PARTS = {  # noqa: RUF012
        "input": ["feed", "changing", "one_shot", "iterator", "queue", "text", "two_iterators"],
        "control": [
            *3 * ["none"],
            *["flag", "default_flag", "cond", "loop", "loop_with_weights", "write_in_cond"],
            *["write_in_loop", "check", "assertion", "dropout", "py_func", "batch_norm"],
        ],
        "version_2": [False, False, True],
        "resource": [False, True],
        "extra": ["none", "embedding", "embedding", "average", "swap", "clip", "metric", "decay"],
        "optimizer": ["sgd", "momentum", "adam", "rmsprop", "adagrad", "by_hand"],
        "saver": ["none", "plain", "sharded", "monitored", "start_again"],
        "threads": ["none", "none", "reader", "counters"],
        "evaluation": ["none", "first", "each_step", "before_the_optimizer"],
    }

    def __init__(self, parts, numbers, show):
        self.__dict__.update(parts)
        self.numbers, self.show = numbers, show
        self.resource |= self.version_2 or self.extra == "swap"

    def run(self):
        tf.disable_v2_behavior()
        (tf.enable_control_flow_v2 if self.version_2 else tf.disable_control_flow_v2)()
        tf.experimental.output_all_intermediates(True)  # for gradients made after a run
        with tf.Graph().as_default(), tempfile.TemporaryDirectory() as self.folder:
            tf.get_variable_scope().set_use_resource(self.resource)
            self.make_model()
            if self.saver == "monitored":
                self.make_step()
                with tf.train.MonitoredTrainingSession(checkpoint_dir=self.folder) as session:
                    self.train(session._tf_sess(), session.run)
                self.show([tf.train.load_variable(self.folder, v.op.name) for v in self.weights])
                return
            with tf.Session() as session:
                if self.evaluation == "before_the_optimizer":
                    session.run(tf.global_variables_initializer())
                    self.evaluate(session)
                self.make_step()
                unset = {name.decode() for name in session.run(tf.report_uninitialized_variables())}
                rest = [
                    v for v in tf.global_variables() + tf.local_variables() if v.op.name in unset
                ]
                session.run(tf.variables_initializer(rest))
                coordinator = tf.train.Coordinator()
                runners = tf.train.start_queue_runners(session, coordinator)
                self.train(session, session.run)
                coordinator.request_stop()
                coordinator.join(runners)

    def random(self, *shape):
        return self.numbers.uniform(-1, 1, shape).astype("f")

    def variable(self, name, *shape):
        return tf.get_variable(name, initializer=self.random(*shape))

    def make_input(self):
        self.batches, self.starts = self.random(STEPS, 4, 3), []
        if self.control == "check":
            self.batches[1, 0, 0] = np.nan
        data = tf.data.Dataset.from_tensor_slices(self.batches).repeat()
        if self.input in ("feed", "changing"):
            self.fed = tf.placeholder(tf.float32, [4 if self.input == "feed" else None, 3])
            return self.fed
        if self.input == "iterator":
            iterator = tf.data.make_initializable_iterator(data)
            self.starts = [iterator.initializer]
            return iterator.get_next()
        if self.input == "queue":
            return tf.train.slice_input_producer([self.batches], shuffle=False)[0]
        first, second = (tf.data.make_one_shot_iterator(one) for one in (data, data.skip(1)))
        if self.input == "two_iterators":
            return tf.cond(self.flag, first.get_next, second.get_next)
        if self.input == "text":
            return tf.map_fn(tf.strings.to_number, tf.as_string(first.get_next()), tf.float32)
        return first.get_next()

    def make_model(self):
        is_fed = self.control != "default_flag"
        self.flag = tf.placeholder(bool, []) if is_fed else tf.placeholder_with_default(False, [])
        self.x = self.make_input()
        self.w, self.b = self.variable("w", 3, 4), self.variable("b", 4)
        self.last, self.count = self.variable("last", 4, 2), tf.Variable(0.0, trainable=False)
        hidden = tf.nn.relu6(tf.matmul(self.x, self.w) + self.b)
        if self.extra == "embedding":
            rows = tf.cast(self.x[:, 0] > 0, tf.int32) + 2 * tf.cast(self.x[:, 1] > 0, tf.int32)
            hidden += tf.nn.embedding_lookup(self.variable("table", 6, 4), rows)
        self.loss = tf.reduce_sum(tf.square(tf.matmul(self.in_the_middle(hidden), self.last)))
        self.weights = tf.trainable_variables()

    def in_the_middle(self, h):
        kind = self.control
        if kind in ("flag", "default_flag", "cond"):
            flag = tf.reduce_sum(h) > 4 if kind == "cond" else self.flag
            return tf.cond(flag, lambda: tf.tanh(h * self.b), lambda: h * 0.5)
        if kind in ("loop", "loop_with_weights"):
            scale = (lambda: 0.5) if kind == "loop" else (lambda: self.b)
            return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, h * scale()), [0, h])[1]
        if kind == "dropout":
            return tf.nn.dropout(h, rate=0.5, seed=3)
        if kind == "py_func":
            return h * tf.stop_gradient(tf.py_func(np.max, [h], tf.float32))
        if kind == "check":
            return tf.check_numerics(h + self.x[0, 0], "bad batch")
        if kind == "batch_norm":
            return tf.layers.batch_normalization(h, training=self.flag, momentum=0.5)

        def bump(i=0):
            with tf.control_dependencies([tf.assign_add(self.count, 1.0)]):
                return tf.identity(i + 1)

        first = []
        if kind == "write_in_cond":
            first = [tf.cond(self.flag, bump, lambda: tf.constant(0))]
        elif kind == "write_in_loop":
            first = [tf.while_loop(lambda i: i < 2, bump, [0])]
        elif kind == "assertion":
            first = [tf.assert_less(tf.reduce_max(h), 2.0)]
        with tf.control_dependencies(first):
            return tf.identity(h)

    def make_step(self):
        steps = tf.train.get_or_create_global_step()
        rate = (
            tf.train.exponential_decay(1 / 64, steps, 1, 0.5) if self.extra == "decay" else 1 / 64
        )
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            gradients = tf.gradients(tf.identity(self.loss), self.weights)
            gradients = tf.tuple(gradients, control_inputs=[self.loss.op])
        if self.optimizer == "by_hand":
            pairs = zip(self.weights, map(tf.convert_to_tensor, gradients))
            self.step = tf.group([tf.assign(w, w - rate * g) for w, g in pairs])
        else:
            optimizer = {
                "sgd": tf.train.GradientDescentOptimizer,
                "momentum": lambda rate: tf.train.MomentumOptimizer(rate, 0.5),
                "adam": tf.train.AdamOptimizer,
                "rmsprop": tf.train.RMSPropOptimizer,
                "adagrad": tf.train.AdagradOptimizer,
            }[self.optimizer](rate)
            # Else sparse Adam's decay of its slots would race with a check that fails.
            with tf.control_dependencies([self.loss]):
                self.step = optimizer.apply_gradients(zip(gradients, self.weights), steps)
        self.also = self.after_the_step()
        self.counter = tf.Variable(0.0, trainable=False)
        self.counts = [tf.assign_add(self.counter, one, use_locking=True).op for one in (1.0, 2.0)]
        self.saving = tf.train.Saver(sharded=self.saver == "sharded")
        self.initializer = tf.global_variables_initializer()

    def after_the_step(self):
        if self.extra == "metric":
            return tf.metrics.mean(self.loss)[1]
        other = tf.Variable(self.random(4), trainable=False, use_resource=self.resource)
        with tf.control_dependencies([self.step]):
            if self.extra == "average":
                return tf.train.ExponentialMovingAverage(0.5).apply(self.weights)
            if self.extra == "clip":
                return tf.assign(self.w, tf.clip_by_value(self.w.read_value(), -0.5, 0.5))
            old = [self.b.read_value(), other.read_value()]
        if self.extra != "swap":
            return []
        with tf.control_dependencies(old):
            return [old, self.b.assign(old[1]), other.assign(old[0])]

    def evaluate(self, session):
        self.show(session.run(self.loss, {self.x: np.full((4, 3), 0.125), self.flag: False}))

    def train(self, session, run):
        session.run(self.starts)
        if self.evaluation == "first":
            self.evaluate(session)
        with self.other_threads(session):
            for index, batch in enumerate(self.batches):
                feeds = {self.flag: index != 2} if self.control != "default_flag" or index else {}
                if self.input in ("feed", "changing"):
                    feeds[self.fed] = batch[: 2 if self.input == "changing" and index == 2 else 4]
                try:
                    self.show(run([self.loss, self.step, self.also], feeds))
                except tf.errors.InvalidArgumentError:
                    print("skipped")
                if self.evaluation == "each_step":
                    self.evaluate(session)
                if self.threads != "counters":
                    self.save_or_restore(session, index)
        self.show(session.run(tf.global_variables()))

    def save_or_restore(self, session, index):
        if self.saver in ("plain", "sharded") and index == 0:
            self.path = self.saving.save(session, f"{self.folder}/model")
        elif self.saver in ("plain", "sharded") and index == 2:
            self.saving.restore(session, self.path)
        elif self.saver == "start_again" and index == 2:
            session.run([w.initializer for w in self.weights])  # An average starts from them.
            session.run([self.initializer, self.starts])

    @contextlib.contextmanager
    def other_threads(self, session):
        def repeat(fetch):
            for _ in range(20):
                session.run(fetch)

        fetches = {"none": [], "reader": [self.weights], "counters": self.counts}[self.threads]
        threads = [threading.Thread(target=repeat, args=[fetch]) for fetch in fetches]
        for thread in threads:
            thread.start()
        yield
        for thread in threads:
            thread.join()
