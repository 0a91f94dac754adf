# The glue is compiled in //python/samebits, by the code that also compiles it on first use.
filegroup(
    name = "tf_ops",
    srcs = glob([
        "*.cc",
        "*.h",
    ]) + ["//kernels/runtime:samebits.h"],
    visibility = ["//python/samebits:__pkg__"],
)
