"""Where CANN is. CANN_HOME is empty on a machine without it."""

def _local_cann_impl(ctx):
    home = ctx.getenv("ASCEND_HOME_PATH", "")
    ctx.file("defs.bzl", "CANN_HOME = {}\n".format(repr(home)))

    # Reading this makes an upgrade of CANN rerun this rule, and so rebuild what depends on it.
    version = ctx.path(home + "/share/info/runtime/version.info")
    ctx.file("version.txt", ctx.read(version, watch = "yes") if home and version.exists else "")
    ctx.file("BUILD", 'exports_files(["version.txt"])\n')

local_cann = repository_rule(_local_cann_impl)
