load("//tools/bazel:tests.bzl", "pytest")

pytest(
    name = "install_test",
    size = "large",
    data = [
        "//:project_files",
        "//examples:train_masked_loss.py",
    ],
    # pip fetches the build requirements, from wherever this machine gets its packages.
    env_inherit = [
        "PIP_CERT",
        "PIP_EXTRA_INDEX_URL",
        "PIP_INDEX_URL",
        "SSL_CERT_FILE",
        "http_proxy",
        "https_proxy",
    ],
    tags = ["requires-network"],
    tools = ["samebits"],
    deps = ["//integration/support"],
)

pytest(
    name = "bootstrap_test",
    data = ["//tools:bootstrap.py"],
)
