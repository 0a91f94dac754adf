load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "launcher_test",
    tools = ["run"],
)

pytest(
    name = "transparency_test",
    tools = ["run"],
)

pytest(
    name = "distribute_test",
    tags = ["slow"],
    tools = ["run"],
)

pytest(
    name = "programs_test",
    tags = ["slow"],
    tools = ["run"],
)

pytest(
    name = "verdicts_test",
    tags = ["slow"],
    tools = [
        "check",
        "run",
    ],
)
