load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "without_tensorflow_test",
    srcs = [
        "building_test.py",
        "compare_test.py",
        "departures_test.py",
        "structure_test.py",
        "tiling_test.py",
    ],
)

pytest(name = "parity_test")

pytest(name = "check_command_test")

pytest(
    name = "ops_test",
    srcs = [
        "ops_test.py",
        "stress_test.py",
    ],
    data = ["//tests/compatibility:stored"],
)

pytest(name = "enable_test")

pytest(name = "choosing_test")

pytest(name = "launcher_test")

pytest(name = "transparency_test")

pytest(
    name = "examples_test",
    data = [
        "//examples:train_masked_loss.py",
        "//examples:train_mobilenet.py",
    ],
)

pytest(name = "distribute_test")

pytest(
    name = "exhaustive_test",
    timeout = "eternal",
    tags = ["manual"],
)

pytest(
    name = "huge_test",
    tags = ["manual"],
)
