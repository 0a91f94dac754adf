load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//kernels:kernel_users"])

LIST = [
    "op_list.h",
    "op_spec.h",
]

cc_library(
    name = "op_list",
    hdrs = LIST,
    deps = ["//kernels/tiling:plan"],
)

# Whoever compiles these brings a kernel_operator.h: CANN's or the simulator's.
cc_library(
    name = "ops",
    textual_hdrs = glob(
        ["*.h"],
        exclude = LIST,
    ),
    deps = [":op_list"],
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
