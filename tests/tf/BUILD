load("//tools/bazel:tests.bzl", "gtest", "pytest")

pytest(
    name = "patches_test",
    tags = ["slow"],
    tools = ["run"],
)

gtest(
    name = "threads_test",
    tags = ["threads"],
    deps = [
        "//tests/kernels:calls",
        "//tf_ops:threads",
    ],
)
