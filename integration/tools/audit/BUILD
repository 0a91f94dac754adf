load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "long_runs_test",
    size = "large",
)

pytest(
    name = "wrong_kernel_test",
    size = "large",
    data = ["//examples:train_masked_loss.py"],
    deps = ["//integration/support"],
)
