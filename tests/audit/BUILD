load("//tools/bazel:tests.bzl", "gtest", "pytest")

pytest(
    name = "audit_test",
    data = ["calls.py"],
)

pytest(
    name = "gate_test",
    data = ["//tests/compatibility:stored"],
)

pytest(name = "live_test")

gtest(
    name = "counting_test",
    tags = ["threads"],
    deps = [
        "//kernels/audit",
        "//tests/kernels:calls",
    ],
)
