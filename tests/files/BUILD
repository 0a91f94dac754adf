load("//tools/bazel:tests.bzl", "pytest")

filegroup(
    name = "recording_v1_files",
    srcs = glob(["recording_v1/*"]),
    visibility = ["//kernels:outside_the_product"],
)

# One process, for one import of TensorFlow.
pytest(
    name = "files_test",
    srcs = glob(["*_test.py"]),
    data = [
        ":recording_v1_files",
        "//docs:other-ops.md",
        "//tests/python:saved_model_0.1.0/saved_model.pb",
    ],
)
