load("@rules_python//python:defs.bzl", "py_library")
load("//tools/bazel:tests.bzl", "gtest", "pytest")

gtest(
    name = "logic_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//kernels/cann",
        "//kernels/cann:entry",
        "//kernels/sim",
    ],
)

py_library(
    name = "machine",
    testonly = True,
    srcs = ["machine.py"],
    data = glob(["stand_in/**"]),
    visibility = ["//integration:__subpackages__"],
    deps = ["//tests/support"],
)

pytest(
    name = "package_test",
    srcs = [
        "package_test.py",
        "route_test.py",
    ],
    deps = [":machine"],
)
