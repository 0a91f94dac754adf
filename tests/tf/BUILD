load("//tools/bazel:tests.bzl", "pytest")

pytest(name = "patches_test")
