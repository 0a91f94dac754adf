"""Every use of the private API of TensorFlow and its adapters. The linter holds others to that."""
