load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "scan_test",
    data = [
        "//docs:reference/other-ops.md",
        "//tests/compatibility:stored",
    ],
    tools = ["scan"],
)

pytest(
    name = "keras_test",
    tags = ["slow"],
    tools = ["scan"],
)
