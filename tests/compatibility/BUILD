load("@rules_python//python:defs.bzl", "py_library")
load("//tools/bazel:tests.bzl", "pytest")

filegroup(
    name = "stored",
    srcs = glob(["*_release/**"]),
    visibility = ["//kernels:outside_the_product"],
)

py_library(
    name = "holding",
    testonly = True,
    srcs = ["stored.py"],
)

pytest(
    name = "first_release_test",
    data = [":stored"],
    tools = ["samebits"],
    deps = [":holding"],
)

pytest(
    name = "second_release_test",
    data = [":stored"],
    tools = ["samebits"],
    deps = [":holding"],
)

pytest(
    name = "third_release_test",
    data = [":stored"],
    tools = ["samebits"],
    deps = [":holding"],
)
