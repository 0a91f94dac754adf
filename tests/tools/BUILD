load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "doctor_test",
    tools = [
        "doctor",
        "package",
    ],
)
