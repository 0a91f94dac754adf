load("//tools/bazel:tests.bzl", "pytest")

# A target for each notebook, because the first also runs on TensorFlow 1.15.
[
    pytest(
        name = notebook + "_notebook_test",
        size = "large",
        srcs = ["notebook_test.py"],
        args = ["-k=" + notebook],
        data = [
            "//examples:" + notebook + ".ipynb",
            "//tools:store_notebook.py",
        ] + ["//examples:" + script for script in scripts],
        tools = ["samebits"],
    )
    for notebook, scripts in [
        (
            "rules",
            ["grids.py"],
        ),
        (
            "mobilenet",
            [
                "curves.py",
                "train_mobilenet.py",
            ],
        ),
    ]
]
