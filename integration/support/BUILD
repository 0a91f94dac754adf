load("@rules_python//python:defs.bzl", "py_library")

py_library(
    name = "support",
    testonly = True,
    srcs = glob(["*.py"]),
    visibility = ["//integration:__subpackages__"],
    deps = ["//tests/support"],
)
