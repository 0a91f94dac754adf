load("@rules_python//python:defs.bzl", "py_binary")
load("//tools/bazel:operator_package.bzl", "operator_package")

py_binary(
    name = "samebits",
    srcs = ["//tools:bazel_main.py"],
    main = "//tools:bazel_main.py",
    visibility = ["//visibility:public"],
    deps = ["//python/samebits"],
)

exports_files(
    [".ci/run"],
    visibility = ["//integration/docs:__pkg__"],
)

filegroup(
    name = "project_files",
    srcs = [
        "CHANGELOG.md",
        "LICENSE",
        "MANIFEST.in",
        "README.md",
        "pyproject.toml",
        "setup.py",
    ],
    visibility = ["//integration:__subpackages__"],
)

operator_package(
    name = "operator_package",
    samebits = ":samebits",
)
