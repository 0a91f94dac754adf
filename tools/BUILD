load("@rules_python//python:defs.bzl", "py_library")

exports_files([
    "bazel_main.py",
    "bootstrap.py",
    "build_native.py",
    "pytest_main.py",
    "store_notebook.py",
])

py_library(
    name = "vector_rules",
    srcs = ["vector_rules.py"],
    visibility = ["//integration:__subpackages__"],
)
