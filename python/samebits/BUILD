load("@local_python//:defs.bzl", "CXX", "PYTHON")
load("@rules_python//python:defs.bzl", "py_library")
load("//tools/bazel:direct_libraries.bzl", "direct_libraries")

# The modules that building a library imports. A change to any other builds nothing again.
_BUILDERS = glob(["native/*.py"]) + [
    "base/{}.py".format(name)
    for name in [
        "errors",
        "messages",
        "screen",
        "settings",
        "terms",
    ]
]

py_library(
    name = "samebits",
    srcs = glob(["**/*.py"]),
    data = [
        "py.typed",
        "tools/compare/file_watch.cc",
        ":direct_libraries",
        ":glue",
        ":kernel_library",
        "//kernels:sources",
        "//tf_ops",
    ],
    imports = [".."],
    visibility = ["//visibility:public"],
)

genrule(
    name = "kernel_library",
    srcs = ["//kernels:libsamebits.so"],
    outs = ["_native/libsamebits.so"],
    cmd = "cp $< $@",
)

genrule(
    name = "glue",
    srcs = _BUILDERS + [
        "//tf_ops",
        "//tools:build_native.py",
        "@local_python//:tensorflow.txt",
    ],
    outs = [
        "_native/samebits_glue.key",
        "_native/samebits_glue.so",
    ],
    cmd = "CXX='{}' '{}' -B $(location //tools:build_native.py) glue $(RULEDIR)/_native 2>log || (cat log; false)".format(CXX, PYTHON),
    message = "Compiling the glue against the installed TensorFlow",
)

direct_libraries(
    name = "direct_libraries",
    srcs = _BUILDERS + ["//kernels:sources"],
)
