load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "setup_test",
    srcs = glob(["*_test.py"]),
)
