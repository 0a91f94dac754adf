load("//tools/bazel:tests.bzl", "pytest")

[
    pytest(
        name = name,
        size = "large",
        data = ["//examples:train_masked_loss.py"],
        tools = ["samebits"],
        deps = ["//integration/support"],
    )
    for name in [
        "checker_mutants_test",
        "refused_forms_test",
        "new_op_test",
        "wrong_kernels_test",
    ]
]

pytest(
    name = "vector_rules_test",
    tools = ["samebits"],
    deps = [
        "//integration/support",
        "//tools:vector_rules",
    ],
)
