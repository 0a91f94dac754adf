load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "verdict_test",
    srcs = [
        "conclusion_test.py",
        "files_test.py",
        "replay_test.py",
        "text_test.py",
        "variables_test.py",
    ],
    tools = ["compare"],
)

pytest(
    name = "command_test",
    tags = ["slow"],
    tools = ["compare"],
)

pytest(
    name = "programs_test",
    tags = ["slow"],
    tools = ["compare"],
)

pytest(
    name = "property_test",
    tags = [
        "old_tensorflow",
        "slow",
    ],
    tools = ["compare"],
)

pytest(
    name = "resnet_test",
    tags = ["slow"],
    tools = ["compare"],
)

# For an old TensorFlow: the programs that lean most on the private parts of one.
pytest(
    name = "some_programs_test",
    srcs = ["programs_test.py"],
    args = ["-k='keras or estimator or collects or hang or checkpoint or determinism'"],
    tags = [
        "old_tensorflow",
        "slow",
    ],
    tools = ["compare"],
)
