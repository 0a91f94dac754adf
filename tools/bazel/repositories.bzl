"""Every external repository, generated from what is on this machine."""

load(":acl_headers.bzl", "acl_headers")
load(":cann.bzl", "local_cann")
load(":googletest.bzl", "googletest")
load(":python.bzl", "local_python")
load(":stand_ins.bzl", "declare_stand_ins")
load(":tensorflow.bzl", "local_tensorflow")

def samebits_repositories(name = "samebits_repositories"):  # buildifier: disable=unused-variable
    """Declares them all, for WORKSPACE.

    Args:
      name: unused.
    """
    declare_stand_ins()
    local_python(name = "local_python")
    local_tensorflow(name = "local_tensorflow")
    local_cann(name = "local_cann")
    acl_headers(name = "acl_headers")
    googletest(name = "googletest")
