load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "parity_test",
    tools = ["check"],
)

pytest(
    name = "command_test",
    tags = ["slow"],
    tools = [
        "bench",
        "run",
    ],
)

pytest(
    name = "files_test",
    srcs = [
        "arrays_test.py",
        "departures_test.py",
        "dumps_test.py",
        "recordings_test.py",
    ],
    data = ["//tests/compatibility:stored"],
    tools = ["check"],
)

pytest(
    name = "exhaustive_test",
    timeout = "eternal",
    tags = ["manual"],
    tools = ["check"],
)
