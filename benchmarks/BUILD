load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_binary", "py_library")

cc_binary(
    name = "libmodelled.so",
    srcs = ["published_kernels.cc"],
    # It holds its own copy of the simulator, and must not call into one that is loaded already.
    linkopts = ["-Wl,-Bsymbolic"],
    linkshared = True,
    deps = [
        "//kernels/runtime:job",
        "//kernels/sim",
        "//kernels/sim:timing",
    ],
)

py_library(
    name = "benchmarks",
    srcs = glob(["*.py"]),
    data = [":libmodelled.so"],
    visibility = ["//kernels:outside_the_product"],
    deps = ["//python/samebits"],
)

[
    py_binary(
        name = name,
        srcs = [name + ".py"],
        deps = [":benchmarks"],
    )
    for name in [
        "against_baseline",
        "audit_cost",
        "published",
    ]
]
