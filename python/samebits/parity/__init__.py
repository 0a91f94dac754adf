"""Comparing our kernels with their references, bit for bit."""
