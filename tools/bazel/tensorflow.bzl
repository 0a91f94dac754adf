"""The headers and the library of the installed TensorFlow, as the C++ target @local_tensorflow."""

load(":python.bzl", "find_python")

_PROBE = """
import json, os, tensorflow as tf
config = tf.sysconfig
found = os.path.realpath(config.get_include()), config.get_compile_flags(), config.get_link_flags()
print(json.dumps(found))
"""

_BUILD = """
exports_files(["include.txt"])

cc_library(
    name = "local_tensorflow",
    hdrs = glob(["include/**"], exclude = ["include/**/* *"]),
    includes = ["include"],
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _local_tensorflow_impl(ctx):
    ctx.read(Label("@local_python//:tensorflow.txt"))  # which changes with the installation
    probe = ctx.execute([find_python(ctx), "-c", _PROBE])
    if probe.return_code != 0:
        fail("Cannot import TensorFlow: " + probe.stderr)
    include, compile_flags, link_flags = json.decode(probe.stdout.splitlines()[-1])
    lines = ctx.read(Label("//tf_ops:flags.txt")).splitlines()
    copts = [flag for line in lines if not line.startswith("#") for flag in line.split(" ")]
    copts += [flag for flag in compile_flags if not flag.startswith("-I")]
    ctx.symlink(include, "include")
    ctx.file("include.txt", include)
    ctx.file("defs.bzl", "TENSORFLOW_COPTS = {}\n".format(repr(copts)))
    ctx.file("BUILD", _BUILD.format(linkopts = repr(link_flags)))

local_tensorflow = repository_rule(_local_tensorflow_impl)
