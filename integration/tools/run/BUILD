load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "harm_test",
    data = ["rival_kernel.cc"],
)

pytest(name = "verdicts_test")
