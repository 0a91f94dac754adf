exports_files([
    "other-ops.md",
    "performance.md",
])
