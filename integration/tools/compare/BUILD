load("//tools/bazel:tests.bzl", "pytest")

pytest(name = "programs_test")

# The programs that lean most on the private parts of one TensorFlow.
pytest(
    name = "some_programs_test",
    srcs = ["programs_test.py"],
    args = ["-k='keras or lookup or forked or hang or checkpoint'"],
)

pytest(name = "resnet_test")

pytest(name = "property_test")
