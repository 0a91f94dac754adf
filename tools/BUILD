exports_files([
    "bazel_main.py",
    "bootstrap.py",
    "build_native.py",
    "pytest_main.py",
    "store_notebook.py",
])
