load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

# Who may depend on what. Dependencies run one way:
#   python -> tf_ops -> {audit, baseline} -> runtime -> {ops, device, tiling, sim}
#   cann -> {ops, device, tiling}
# Any of them may append to the log of events.

package_group(
    name = "outside_the_product",
    packages = [
        "//benchmarks/...",
        "//examples/...",
        "//integration/...",
        "//tests/...",
    ],
)

package_group(
    name = "kernel_users",
    includes = [":outside_the_product"],
    packages = [
        "//kernels/baseline/...",
        "//kernels/cann/...",
        "//kernels/runtime/...",
    ],
)

cc_binary(
    name = "libsamebits.so",
    linkshared = True,
    visibility = ["//python/samebits:__pkg__"],
    deps = [
        "//kernels/audit",
        "//kernels/baseline",
    ],
)

# The source itself, which the Python package ships.
filegroup(
    name = "sources",
    srcs = [
        "flags.bazelrc",
        "//kernels/audit:sources",
        "//kernels/baseline:sources",
        "//kernels/cann:sources",
        "//kernels/device:sources",
        "//kernels/events:sources",
        "//kernels/ops:sources",
        "//kernels/runtime:sources",
        "//kernels/runtime/npu:sources",
        "//kernels/sim:sources",
        "//kernels/tiling:sources",
    ],
    visibility = ["//python/samebits:__pkg__"],
)
