load("//tools/bazel:tests.bzl", "pytest")

pytest(name = "programs_test")

pytest(name = "resnet_test")

pytest(name = "property_test")
