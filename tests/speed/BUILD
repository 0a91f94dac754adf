load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "model_test",
    data = ["//docs:performance.md"],
    deps = ["//benchmarks"],
)

pytest(
    name = "bench_test",
    data = [
        "//tests/compatibility:audit_v1.json",
        "//tests/files:recording_v1_files",
    ],
)
