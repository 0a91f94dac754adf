load("@rules_python//python:defs.bzl", "py_library")
load("//tools/bazel:tests.bzl", "pytest")

py_library(
    name = "programs",
    testonly = True,
    srcs = ["programs.py"],
    deps = ["//integration/support:machine"],
)

[
    pytest(
        name = name,
        timeout = "eternal",
        args = [
            "-p",
            "integration.routes.adapter.programs",
        ],
        data = glob(["generated/*.py"]) + [
            "//examples:train_masked_loss.py",
            "//tests/compatibility:stored",
        ],
        tools = ["samebits"],
        deps = [":programs"],
    )
    for name in [
        "adapter_test",
        "check_test",
        "choices_test",
        "unported_test",
    ]
]

pytest(
    name = "package_test",
    tools = ["samebits"],
    deps = ["//integration/support:machine"],
)
