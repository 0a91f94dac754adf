"""The CANN operator package, as `samebits package` builds it."""

load("@local_cann//:defs.bzl", "CANN_HOME")

_BUILD = """
samebits=$2 folder=$3
source "$1/set_env.sh"
set -e
export SAMEBITS_CACHE=$(mktemp -d)
trap 'rm -rf "$SAMEBITS_CACHE"' EXIT
"$samebits" package "$folder" >/dev/null
"""

_SKIP = """
echo "Skipped the operator package: ASCEND_HOME_PATH is not set. Source CANN's set_env.sh to build it." | tee "$3/SKIPPED"
"""

def _operator_package_impl(ctx):
    folder = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run_shell(
        command = _BUILD if CANN_HOME else _SKIP,
        arguments = [CANN_HOME, ctx.executable.samebits.path, folder.path],
        tools = [ctx.attr.samebits.files_to_run] if CANN_HOME else [],
        outputs = [folder],
        use_default_shell_env = True,
        # CANN's compiler keeps logs and caches in the home folder.
        execution_requirements = {"local": "1"},
        progress_message = "Building the CANN operator package",
    )
    return [DefaultInfo(files = depset([folder]))]

operator_package = rule(
    _operator_package_impl,
    # As a target, so that the kernel library and the glue are not built a second time.
    attrs = {"samebits": attr.label(executable = True, cfg = "target", mandatory = True)},
)
