load("@rules_cc//cc:cc_library.bzl", "cc_library")

# Whoever compiles these brings a kernel_operator.h: CANN's or the simulator's.
cc_library(
    name = "device",
    textual_hdrs = glob(["*.h"]),
    visibility = ["//kernels:kernel_users"],
    deps = ["//kernels/tiling:plan"],
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
