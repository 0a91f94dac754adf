"""googletest: built from the source tree in $SAMEBITS_GTEST, or else conda-forge's pinned build."""

load(":python.bzl", "find_python")

_BUILD = """
cc_library(
    name = "gtest_main",
    srcs = {srcs},
    hdrs = glob(["include/gtest/**"]),
    copts = ["-w", "-Iexternal/googletest"],
    includes = ["include"],
    linkopts = ["-pthread"] + {linkopts},
    textual_hdrs = glob(["src/*"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _googletest_impl(ctx):
    source = ctx.getenv("SAMEBITS_GTEST")
    if source:
        ctx.symlink(source + "/include", "include")
        ctx.symlink(source + "/src", "src")
        ctx.file("BUILD", _BUILD.format(srcs = ["src/gtest-all.cc", "src/gtest_main.cc"], linkopts = []))
        return
    install = ctx.execute([find_python(ctx), ctx.path(Label("//tools:bootstrap.py")), "path", "gtest"])
    if install.return_code != 0:
        fail(install.stderr + "\nOr set SAMEBITS_GTEST to googletest's source tree.")
    prefix = install.stdout.strip()
    ctx.symlink(prefix + "/include/gtest", "include/gtest")
    libraries = ["{}/lib/lib{}.so".format(prefix, name) for name in ["gtest_main", "gtest"]]
    linkopts = ["-Wl,--push-state,--no-as-needed"] + libraries + ["-Wl,--pop-state", "-Wl,-rpath," + prefix + "/lib"]
    ctx.file("BUILD", _BUILD.format(srcs = [], linkopts = linkopts))

googletest = repository_rule(_googletest_impl)
