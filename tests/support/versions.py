"""Importing this imports TensorFlow."""

from samebits.tf import installed

IS_TF1 = installed.version().startswith("1.")
