load("@local_tensorflow//:defs.bzl", "TENSORFLOW_COPTS")
load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_library")

py_library(
    name = "support",
    testonly = True,
    srcs = ["variants.py"],
    visibility = ["//integration:__subpackages__"],
    deps = ["//tests/support"],
)

cc_binary(
    name = "engine.so",
    testonly = True,
    srcs = [
        "stand_in/clusters.h",
        "stand_in/tf_adapter.cc",
        "//kernels/runtime:samebits.h",
    ],
    copts = TENSORFLOW_COPTS + ["-O0"],
    linkopts = ["-ldl"],
    linkshared = True,
    deps = ["@local_tensorflow"],
)

py_library(
    name = "machine",
    testonly = True,
    srcs = ["machine.py"],
    data = glob(["stand_in/**"]) + [":engine.so"],
    visibility = ["//integration:__subpackages__"],
    deps = ["//tests/support"],
)
