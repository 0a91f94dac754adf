load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "exhaustive_test",
    timeout = "eternal",
    tags = ["manual"],
)
