load("@rules_python//python:defs.bzl", "py_library")
load("//tools/bazel:direct_libraries.bzl", "direct_libraries")

package(default_visibility = ["//visibility:public"])

# The command line needs this one module of a tool before it knows which is asked for.
_FOR_THE_COMMAND = [
    "tools/__init__.py",
    "tools/run/__init__.py",
    "tools/run/program.py",
]

# What each tool uses besides the core. A tool is imported only when it is called, so a test
# depends on those that it calls.
_TOOLS = {
    "audit": [],
    "bench": [
        "audit",
        "check",
    ],
    "check": [],
    "compare": [
        "run",
        "sources",
    ],
    "doctor": ["sources"],
    "package": ["sources"],
    "run": ["audit"],
    "scan": [],
}

py_library(
    name = "samebits",
    deps = _TOOLS.keys(),
)

py_library(
    name = "core",
    srcs = glob(
        ["**/*.py"],
        exclude = ["tools/**"],
    ) + _FOR_THE_COMMAND,
    data = [
        "py.typed",
        ":direct_libraries",
        ":native",
    ],
    imports = [".."],
)

[
    py_library(
        name = tool,
        srcs = glob(["tools/{}/**/*.py".format(tool)] + ["tools/{}.py".format(tool)]),
        data = glob(["tools/{}/*.cc".format(tool)]),
        deps = uses + ["core"],
    )
    for tool, uses in _TOOLS.items()
]

# For whatever is built at first use.
py_library(
    name = "sources",
    data = [
        "//kernels:sources",
        "//tf_ops:sources",
    ],
)

genrule(
    name = "native",
    srcs = [
        "//kernels:libsamebits.so",
        "//tf_ops:samebits_glue.so",
        "@local_tensorflow//:include.txt",
    ],
    outs = [
        "_native/libsamebits.so",
        "_native/samebits_glue.so",
        "_native/samebits_glue.key",
    ],
    cmd = "set -- $(OUTS); for file in $(SRCS); do cp $$file $$1; shift; done",
)

direct_libraries(
    name = "direct_libraries",
    srcs = glob([
        "base/*.py",
        "native/*.py",
    ]) + [
        "__init__.py",
        "//kernels:sources",
    ],
)
