exports_files([
    "bazel_main.py",
    "bootstrap.py",
    "build_glue.py",
    "pytest_main.py",
])
