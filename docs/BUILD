exports_files(glob(["**/*.md"]))

filegroup(
    name = "docs",
    srcs = glob([
        "**/*.md",
        "*.png",
    ]),
    visibility = ["//integration/docs:__pkg__"],
)
