"""The two kinds of test."""

load("@rules_cc//cc:cc_test.bzl", "cc_test")
load("@rules_python//python:defs.bzl", "py_test")

def pytest(name, srcs = None, tools = [], deps = [], args = [], timeout = "long", **kwargs):
    """Runs NAME.py, or all of `srcs` in one process, under pytest.

    The timeout is there to end a hang. A busy machine can make TensorFlow several times slower.
    `tools` are the targets of //python/samebits that it calls, besides the core.
    """
    srcs = srcs or [name + ".py"]
    py_test(
        name = name,
        srcs = srcs + ["//tools:pytest_main.py"],
        main = "//tools:pytest_main.py",
        args = ["$(rootpath {})".format(src) for src in srcs] + args,
        deps = deps + ["//python/samebits:" + tool for tool in tools] + ["//tests/support"],
        timeout = timeout,
        **kwargs
    )

def gtest(name, srcs = None, deps = [], tags = [], **kwargs):
    """Runs NAME.cc under googletest. CI runs whatever is tagged cc under sanitizers and on Arm too."""
    cc_test(
        name = name,
        srcs = srcs or [name + ".cc"],
        deps = deps + ["@googletest//:gtest_main"],
        linkstatic = True,
        tags = tags + ["cc"],
        **kwargs
    )
