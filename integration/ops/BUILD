load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "huge_test",
    tags = ["manual"],
)
