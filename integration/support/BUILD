load("@rules_python//python:defs.bzl", "py_library")

py_library(
    name = "support",
    testonly = True,
    srcs = ["variants.py"],
    visibility = ["//integration:__subpackages__"],
    deps = ["//tests/support"],
)

py_library(
    name = "machine",
    testonly = True,
    srcs = ["machine.py"],
    data = glob(["stand_in/**"]),
    visibility = ["//integration:__subpackages__"],
    deps = ["//tests/support"],
)
