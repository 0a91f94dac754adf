"""Where CANN is. CANN_HOME is empty on a machine without it."""

def _local_cann_impl(ctx):
    ctx.file("defs.bzl", "CANN_HOME = {}\n".format(repr(ctx.getenv("ASCEND_HOME_PATH", ""))))
    ctx.file("BUILD", "")

local_cann = repository_rule(_local_cann_impl)
