load("//tools/bazel:tests.bzl", "pytest")

# One process, for one import of TensorFlow.
pytest(
    name = "files_test",
    srcs = glob(["*_test.py"]),
    data = [
        "//tests/compatibility:stored",
        "//docs:other-ops.md",
    ],
)
