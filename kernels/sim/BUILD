load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//kernels:outside_the_product",
    "//kernels/baseline:__pkg__",
    "//kernels/runtime:__pkg__",
])

cc_library(
    name = "sim",
    srcs = ["core.cc"],
    hdrs = glob([
        "*.h",
        "ascendc/*.h",
        "include/*.h",
    ]),
    includes = ["include"],
)

cc_library(
    name = "checker",
    srcs = glob(["checker/*.cc"]),
    hdrs = glob(["checker/*.h"]),
    deps = [":sim"],
)

cc_library(
    name = "timing",
    srcs = glob(["timing/*.cc"]),
    hdrs = glob(["timing/*.h"]),
    deps = [
        ":checker",
        ":sim",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
