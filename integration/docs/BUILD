load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "manual_test",
    data = [
        "//:.ci/run",
        "//:project_files",
        "//docs",
        "//examples:all_files",
    ],
    tools = ["samebits"],
)
