"""Compiling what has to match this machine. Uses only the standard library."""
