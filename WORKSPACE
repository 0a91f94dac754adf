workspace(name = "samebits")

load("//tools/bazel:repositories.bzl", "samebits_repositories")

samebits_repositories()

register_toolchains("@local_python//:toolchain")
