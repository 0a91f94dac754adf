load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "long_runs_test",
    size = "large",
)

pytest(
    name = "wrong_kernel_test",
    size = "large",
    data = ["//examples:train_masked_loss.py"],
    deps = ["//integration/support"],
)

# A target for each notebook, because the first also runs on TensorFlow 1.15.
[
    pytest(
        name = notebook + "_notebook_test",
        size = "large",
        srcs = ["notebook_test.py"],
        args = ["-k=" + notebook],
        data = [
            "//examples:" + notebook + ".ipynb",
            "//examples:" + script,
            "//tools:store_notebook.py",
        ],
    )
    for notebook, script in [
        ("rules", "grids.py"),
        ("mobilenet", "train_mobilenet.py"),
    ]
]
