load("@rules_python//python:defs.bzl", "py_library")

py_library(
    name = "support",
    testonly = True,
    srcs = glob(["**/*.py"]),
    imports = ["startup"],
    visibility = ["//kernels:outside_the_product"],
    deps = ["//python/samebits:core"],
)
