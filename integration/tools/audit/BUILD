load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "wrong_kernel_test",
    size = "large",
    data = ["//examples:train_masked_loss.py"],
    tools = ["samebits"],
    deps = ["//integration/support"],
)
