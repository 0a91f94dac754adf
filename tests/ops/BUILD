load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "ops_test",
    srcs = [
        "modules_test.py",
        "ops_test.py",
        "stress_test.py",
    ],
    data = ["//tests/compatibility:stored"],
)

pytest(name = "enable_test")

pytest(name = "choosing_test")
