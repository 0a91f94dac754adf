load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "base_test",
    srcs = glob(["*_test.py"]),
    tools = [
        "bench",
        "compare",
        "scan",
    ],
)
