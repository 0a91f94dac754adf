load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "audit_test",
    data = ["calls.py"],
)

pytest(
    name = "gate_test",
    data = ["//tests/compatibility:stored"],
)

pytest(name = "live_test")

pytest(name = "lines_test")
