load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "events",
    hdrs = ["log.h"],
    visibility = [
        "//kernels:__subpackages__",
        "//kernels:outside_the_product",
        "//tf_ops:__pkg__",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
