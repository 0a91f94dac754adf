load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "audit_test",
    data = ["calls.py"],
    tools = [
        "check",
        "run",
    ],
)

pytest(
    name = "gate_test",
    srcs = [
        "gate_test.py",
        "reading_test.py",
    ],
    data = ["//tests/compatibility:stored"],
    tools = ["run"],
)

pytest(
    name = "live_test",
    tools = ["run"],
)

pytest(
    name = "origins_test",
    tags = ["slow"],
    tools = ["audit"],
)

pytest(
    name = "lines_test",
    tools = ["audit"],
)

pytest(
    name = "harm_test",
    tools = ["run"],
)

pytest(
    name = "long_runs_test",
    tags = ["slow"],
    tools = [
        "check",
        "run",
    ],
)
