load("@local_python//:defs.bzl", "PYTHON")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_python//python:defs.bzl", "py_library")

package(
    default_testonly = True,
    default_visibility = ["//integration:__subpackages__"],
)

genrule(
    name = "kernels",
    srcs = [
        "bisheng.py",
        "//kernels/runtime/npu:kernels.asc",
    ],
    outs = ["kernels.cc"],
    cmd = "'{}' $(location bisheng.py) --translate $(location //kernels/runtime/npu:kernels.asc) $@".format(PYTHON),
)

# The direct route's real code, on the stand-ins.
cc_library(
    name = "direct_route",
    srcs = [
        "acl.cc",
        "launch.h",
        ":kernels",
        "//kernels/runtime/npu:host_code",
    ],
    hdrs = [
        "controls.h",
        "//kernels/runtime/npu:npu.h",
    ],
    local_defines = ["SAMEBITS_SIM_NO_UNROLL"],
    deps = [
        "//kernels/device",
        "//kernels/ops",
        "//kernels/runtime:job",
        "//kernels/sim",
        "@acl_headers",
    ],
)

py_library(
    name = "toolkit",
    srcs = ["toolkit.py"],
    data = [
        "acl.cc",
        "bisheng.py",
        "controls.h",
        "launch.h",
        "@acl_headers//:files",
    ],
    deps = ["//tests/support"],
)
