load("@rules_python//python:defs.bzl", "py_binary")

py_binary(
    name = "samebits",
    srcs = ["//tools:bazel_main.py"],
    main = "//tools:bazel_main.py",
    visibility = ["//visibility:public"],
    deps = ["//python/samebits"],
)

filegroup(
    name = "project_files",
    srcs = [
        "LICENSE",
        "MANIFEST.in",
        "README.md",
        "pyproject.toml",
        "setup.py",
    ],
    visibility = ["//integration:__subpackages__"],
)
