load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "audit_test",
    data = ["calls.py"],
)

# One process, for one import of TensorFlow.
pytest(
    name = "files_test",
    srcs = [
        "own_arrays_test.py",
        "recording_test.py",
    ],
    data = glob(["recording_v1/*"]),
)
