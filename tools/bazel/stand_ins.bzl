"""Bazel would download these rule sets. Declared first, ours win, and forward to the native rules."""

def _stand_in_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_stand_in = repository_rule(_stand_in_impl, attrs = {"files": attr.string_dict()})

def _forward(*rules):
    return "".join(["def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(rule) for rule in rules])

# buildifier: disable=unnamed-macro
def declare_stand_ins():
    _stand_in(name = "rules_cc", files = {
        "cc/BUILD": "",
        "cc/cc_binary.bzl": _forward("cc_binary"),
        "cc/cc_library.bzl": _forward("cc_library"),
        "cc/cc_test.bzl": _forward("cc_test"),
        "cc/defs.bzl": _forward("cc_binary", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"),
    })
    _stand_in(name = "rules_python", files = {
        "python/BUILD": "",
        "python/defs.bzl": _forward("py_binary", "py_library", "py_runtime", "py_test"),
    })
    _stand_in(name = "bazel_skylib", files = {
        "BUILD": "",
        "bzl_library.bzl": "def bzl_library(**kwargs):\n    pass\n",
    })
    _stand_in(name = "remote_coverage_tools", files = {"BUILD": "\n".join([
        'filegroup(name = "{}", visibility = ["//visibility:public"])'.format(name)
        for name in ["coverage_report_generator", "lcov_merger"]
    ])})
