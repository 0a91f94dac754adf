load("@rules_cc//cc:cc_library.bzl", "cc_library")

# The logic of the operator package. What only CANN can compile is in ge/.
cc_library(
    name = "cann",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["entry.h"],
    ),
    visibility = ["//kernels:outside_the_product"],
    deps = [
        "//kernels/events",
        "//kernels/ops:op_list",
        "//kernels/tiling",
        "//kernels/tiling:plan",
    ],
)

# Whoever compiles this brings a kernel_operator.h: CANN's or the simulator's.
cc_library(
    name = "entry",
    textual_hdrs = ["entry.h"],
    visibility = ["//kernels:outside_the_product"],
    deps = [
        ":cann",
        "//kernels/device",
        "//kernels/ops",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
