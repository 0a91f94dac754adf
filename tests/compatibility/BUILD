load("//tools/bazel:tests.bzl", "pytest")

filegroup(
    name = "stored",
    srcs = glob(["*_release/**"]),
    visibility = ["//kernels:outside_the_product"],
)

pytest(
    name = "first_release_test",
    data = [":stored"],
)

pytest(
    name = "second_release_test",
    data = [":stored"],
)
