load("@rules_cc//cc:cc_library.bzl", "cc_library")

# Compiles the example against GE's real headers. Linking it needs CANN.
cc_library(
    name = "example",
    testonly = True,
    srcs = [
        "newer_calls.h",
        "//examples:ge_graph/ge_graph.cc",
    ],
    copts = [
        "-Werror",
        "-include",
        "integration/examples/ge_graph/newer_calls.h",
    ],
    linkstatic = True,
    local_defines = ["_GLIBCXX_USE_CXX11_ABI=0"],
    deps = ["@acl_headers"],
)
