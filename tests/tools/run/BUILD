load("//tools/bazel:tests.bzl", "pytest")

pytest(name = "launcher_test")

pytest(name = "transparency_test")

pytest(name = "distribute_test")
