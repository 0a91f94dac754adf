# The libraries are compiled in //python/samebits, by the code that also compiles them on first use.
filegroup(
    name = "sources",
    srcs = glob(["**"]),
    visibility = ["//kernels:__pkg__"],
)

# For the tests, which bring their own ACL.
filegroup(
    name = "host_code",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    visibility = ["//kernels:outside_the_product"],
)

exports_files(
    [
        "kernels.asc",
        "npu.h",
    ],
    visibility = ["//kernels:outside_the_product"],
)
