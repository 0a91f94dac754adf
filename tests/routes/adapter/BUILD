load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "adapter_test",
    srcs = glob(["*_test.py"]),
    tools = [
        "package",
        "run",
    ],
)
