"""The direct route's libraries, built as they would be on first use."""

load("@local_cann//:defs.bzl", "CANN_HOME")
load("@local_python//:defs.bzl", "CXX", "PYTHON")

_SKIPPED = "Skipped the kernels for the NPU: ASCEND_HOME_PATH is not set. To build them, source set_env.sh in CANN."

def _quoted(word):
    return "'{}'".format(word.replace("'", "'\\''").replace("$", "$$"))

def direct_libraries(name, srcs):
    """Builds them into _native/, or says why not.

    Args:
      name: the target.
      srcs: the modules that build them, and the C++ source.
    """
    if not CANN_HOME:
        native.genrule(
            name = name,
            outs = ["_native/libsamebits_npu.skipped"],
            cmd = "echo {} | tee $@".format(_quoted(_SKIPPED)),
        )
        return
    native.genrule(
        name = name,
        srcs = srcs + ["//tools:build_native.py", "@local_cann//:version.txt"],
        outs = [
            "_native/libsamebits_device.so",
            "_native/libsamebits_npu.key",
            "_native/libsamebits_npu.so",
        ],
        # set_env.sh is not written for Bazel's strict shell.
        cmd = "set +eu; source {}; CXX={} {} -B $(location //tools:build_native.py) $(RULEDIR)/_native".format(
            _quoted(CANN_HOME + "/set_env.sh"),
            _quoted(CXX),
            _quoted(PYTHON),
        ),
        local = True,  # CANN's tools keep logs in the home folder.
        message = "Compiling the kernels with bisheng",
    )
