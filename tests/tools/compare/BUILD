load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "compare_test",
    srcs = glob(["*_test.py"]),
)
