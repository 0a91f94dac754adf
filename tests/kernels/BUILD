load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//tools/bazel:tests.bzl", "gtest", "pytest")

gtest(
    name = "shapes_test",
    deps = ["//kernels/tiling"],
)

pytest(
    name = "tiling_test",
    tools = ["check"],
)

cc_library(
    name = "calls",
    testonly = True,
    hdrs = [
        "calls.h",
        "scalars.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//kernels/ops:op_list",
        "//kernels/runtime",
        "//kernels/tiling",
    ],
)

gtest(
    name = "runtime_test",
    tags = ["threads"],
    deps = [
        ":calls",
        "//kernels/sim",
    ],
)

gtest(
    name = "fuzz_test",
    deps = [":calls"],
)

gtest(
    name = "long_fuzz_test",
    timeout = "long",
    srcs = ["fuzz_test.cc"],
    env = {"SAMEBITS_FUZZ_SECONDS": "600"},
    tags = ["manual"],
    deps = [":calls"],
)
