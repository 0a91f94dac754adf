load("@local_tensorflow//:defs.bzl", "TENSORFLOW_COPTS")
load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "parts",
    textual_hdrs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["glue.cc"],
    ) + ["//kernels/runtime:samebits.h"],
    deps = [
        "//kernels/events",
        "@local_tensorflow",
    ],
)

# It finds the kernel library's functions among those that Python has loaded.
cc_binary(
    name = "samebits_glue.so",
    srcs = ["glue.cc"],
    copts = TENSORFLOW_COPTS,
    linkshared = True,
    visibility = ["//python/samebits:__pkg__"],
    deps = [":parts"],
)

filegroup(
    name = "sources",
    srcs = glob(["*"]),
    visibility = ["//python/samebits:__pkg__"],
)

cc_library(
    name = "threads",
    testonly = True,
    hdrs = ["threads.h"],
    visibility = ["//tests:__subpackages__"],
)
