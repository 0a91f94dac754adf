load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "native_test",
    srcs = glob(["*_test.py"]),
    tools = [
        "run",
        "sources",
    ],
)
