load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "model_test",
    data = [
        "//docs:internals/timing-model.md",
        "//docs:reference/performance.md",
    ],
    tags = ["slow"],
    deps = ["//benchmarks"],
)

pytest(
    name = "bench_test",
    data = ["//tests/compatibility:stored"],
    tools = [
        "bench",
        "run",
    ],
)
