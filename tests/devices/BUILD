load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "gpu_test",
    data = ["imitation_gpu.cc"],
    tools = ["samebits"],
)

pytest(
    name = "xla_test",
    tools = [
        "check",
        "compare",
    ],
)
