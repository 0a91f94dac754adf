load("//tools/bazel:tests.bzl", "gtest")

gtest(
    name = "api_test",
    deps = ["//kernels/sim"],
)

gtest(
    name = "checker_test",
    deps = [
        "//kernels/sim",
        "//kernels/sim:checker",
    ],
)

gtest(
    name = "forwarding_test",
    deps = [
        "//kernels/sim",
        "//tests/kernels:calls",
    ],
)
