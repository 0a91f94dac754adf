exports_files(["performance.md"])
