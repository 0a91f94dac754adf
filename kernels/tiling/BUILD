load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "plan",
    hdrs = ["plan.h"],
    visibility = [
        "//kernels:kernel_users",
        "//kernels/device:__pkg__",
        "//kernels/ops:__pkg__",
    ],
)

cc_library(
    name = "tiling",
    srcs = [
        "layout.cc",
        "shapes.cc",
        "tiling.cc",
    ],
    hdrs = [
        "layout.h",
        "shapes.h",
        "tiling.h",
    ],
    visibility = ["//kernels:kernel_users"],
    deps = [":plan"],
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
