load("//tools/bazel:tests.bzl", "gtest")

gtest(
    name = "shapes_test",
    deps = ["//kernels/tiling"],
)
