load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "adapter_test",
    size = "large",
    data = ["//examples:train_masked_loss.py"],
    deps = ["//tests/cann:machine"],
)
