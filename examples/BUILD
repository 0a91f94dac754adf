exports_files(glob([
    "*.ipynb",
    "*.py",
    "ge_graph/*.cc",
]))

filegroup(
    name = "all_files",
    srcs = glob(["**"]),
    visibility = ["//integration/docs:__pkg__"],
)
