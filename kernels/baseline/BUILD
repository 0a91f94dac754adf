load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "baseline",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//kernels/runtime",
        "//kernels/runtime:job",
        "//kernels/sim",
    ],
    alwayslink = True,
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
