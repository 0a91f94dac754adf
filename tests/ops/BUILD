load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "ops_test",
    srcs = [
        "modules_test.py",
        "ops_test.py",
        "stress_test.py",
    ],
    data = ["//tests/compatibility:stored"],
    tools = [
        "check",
        "run",
    ],
)

pytest(
    name = "enable_test",
    tools = ["check"],
)

pytest(
    name = "choosing_test",
    tags = ["slow"],
    tools = [
        "check",
        "run",
    ],
)

pytest(
    name = "huge_test",
    tags = ["manual"],
)
