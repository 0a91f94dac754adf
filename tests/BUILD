load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "pytest_plugin_test",
    tools = ["run"],
)
