load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "examples_test",
    data = [
        "//examples:train_masked_loss.py",
        "//examples:train_mobilenet.py",
    ],
)
