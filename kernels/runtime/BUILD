load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//kernels:outside_the_product",
    "//kernels/audit:__pkg__",
    "//kernels/baseline:__pkg__",
    "//kernels/runtime:__subpackages__",
])

exports_files(
    ["samebits.h"],
    visibility = [
        "//integration/support:__pkg__",
        "//tf_ops:__pkg__",
    ],
)

# What every backend starts from.
cc_library(
    name = "job",
    srcs = ["job.cc"],
    hdrs = [
        "errors.h",
        "job.h",
        "samebits.h",
    ],
    deps = [
        "//kernels/ops:op_list",
        "//kernels/tiling",
    ],
)

cc_library(
    name = "runtime",
    srcs = glob(
        ["*.cc"],
        exclude = ["job.cc"],
    ),
    hdrs = glob(["*.h"]),
    textual_hdrs = ["host_kernels.inc"],
    deps = [
        ":job",
        "//kernels/device",
        "//kernels/ops",
        "//kernels/sim",
        "//kernels/sim:checker",
        "//kernels/sim:timing",
    ],
    alwayslink = True,
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)
