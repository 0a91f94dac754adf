load("//tools/bazel:tests.bzl", "gtest")

gtest(
    name = "logic_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//kernels/cann",
        "//kernels/cann:entry",
        "//kernels/events",
        "//kernels/sim",
    ],
)
