load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "harm_test",
    data = ["rival_kernel.cc"],
    tools = ["samebits"],
)

pytest(
    name = "notebook_test",
    tools = ["run"],
)
