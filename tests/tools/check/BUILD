load("//tools/bazel:tests.bzl", "pytest")

pytest(name = "parity_test")

pytest(name = "command_test")

# One process, for one import of TensorFlow.
pytest(
    name = "files_test",
    srcs = [
        "arrays_test.py",
        "departures_test.py",
        "dumps_test.py",
        "recordings_test.py",
    ],
    data = ["//tests/compatibility:stored"],
)
