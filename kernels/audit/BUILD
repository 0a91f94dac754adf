load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//kernels:__pkg__",
    "//kernels:outside_the_product",
])

cc_library(
    name = "audit",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//kernels/events",
        "//kernels/runtime",
    ],
    alwayslink = True,
)

filegroup(
    name = "sources",
    srcs = glob(["**"]),
)
