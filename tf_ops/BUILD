load("@rules_cc//cc:cc_library.bzl", "cc_library")

# The glue is compiled in //python/samebits, by the code that also compiles it on first use.
filegroup(
    name = "tf_ops",
    srcs = glob([
        "*.cc",
        "*.h",
    ]) + ["//kernels/runtime:samebits.h"],
    visibility = ["//python/samebits:__pkg__"],
)

cc_library(
    name = "threads",
    testonly = True,
    hdrs = ["threads.h"],
    visibility = ["//tests:__subpackages__"],
)
