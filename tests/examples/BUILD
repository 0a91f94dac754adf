load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "masked_loss_test",
    srcs = ["examples_test.py"],
    args = ["-k=masked_loss"],
    data = ["//examples:train_masked_loss.py"],
    tools = ["run"],
)

pytest(
    name = "mobilenet_test",
    srcs = ["examples_test.py"],
    args = ["-k=mobilenet"],
    data = ["//examples:train_mobilenet.py"],
    tags = ["slow"],
    tools = ["run"],
)
