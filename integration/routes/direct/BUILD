load("//tools/bazel:tests.bzl", "gtest", "pytest")

gtest(
    name = "backend_test",
    deps = [
        "//integration/routes/direct/stand_in:direct_route",
        "//kernels/runtime",
    ],
)

gtest(
    name = "stand_in_test",
    deps = ["//integration/routes/direct/stand_in:direct_route"],
)

pytest(
    name = "end_to_end_test",
    tools = ["samebits"],
    deps = ["//integration/routes/direct/stand_in:toolkit"],
)
