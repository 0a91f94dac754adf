"""Runs a program that knows nothing of the adapter, by docs/reference/adapter-route.md's rule."""
