load("//tools/bazel:tests.bzl", "gtest")

gtest(
    name = "counting_test",
    tags = ["threads"],
    deps = [
        "//kernels/audit",
        "//tests/kernels:calls",
    ],
)
