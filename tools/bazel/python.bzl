"""The Python that runs everything: $SAMEBITS_PYTHON, or else the python3 on PATH."""

# Finds TensorFlow without the seconds that importing it takes.
_PROBE = """
import glob, importlib.util, os, sys
spec = importlib.util.find_spec("tensorflow")
print(sys.executable)
if spec and spec.origin:
    site = os.path.dirname(os.path.dirname(spec.origin))
    print(spec.origin, *sorted(glob.glob(os.path.join(site, "tensorflow*-info", "RECORD"))), sep="\\n")
"""

_BUILD = """
load("@bazel_tools//tools/python:toolchain.bzl", "py_runtime_pair")

exports_files(["tensorflow.txt"])

py_runtime(name = "runtime", interpreter_path = {python}, python_version = "PY3", stub_shebang = "#!" + {python})

py_runtime_pair(name = "runtimes", py3_runtime = ":runtime")

toolchain(name = "toolchain", toolchain = ":runtimes", toolchain_type = "@bazel_tools//tools/python:toolchain_type")
"""

def find_python(ctx):
    return ctx.getenv("SAMEBITS_PYTHON") or ctx.which("python3") or fail("There is no python3 on PATH.")

def _local_python_impl(ctx):
    if not ctx.getenv("SAMEBITS_PYTHON"):
        ctx.getenv("PATH")  # so that activating another environment is noticed
    probe = ctx.execute([find_python(ctx), "-c", _PROBE])
    if probe.return_code != 0:
        fail("Cannot run {}: {}".format(find_python(ctx), probe.stderr))
    python, tensorflow = probe.stdout.splitlines()[0], probe.stdout.splitlines()[1:]
    if not tensorflow:
        fail("{} has no TensorFlow. Use ./bazelw, or pip install -r requirements/tf-2.22.txt".format(python))

    # Reading these makes an upgrade of TensorFlow rerun this rule, and so rebuild the glue.
    ctx.file("tensorflow.txt", "".join([ctx.read(path, watch = "yes") for path in tensorflow]))
    ctx.file("defs.bzl", "PYTHON = {}\nCXX = {}\n".format(repr(python), repr(ctx.getenv("CXX", ""))))
    ctx.file("BUILD", _BUILD.format(python = repr(python)))

local_python = repository_rule(_local_python_impl)
