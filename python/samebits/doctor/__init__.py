"""`samebits doctor`: what is installed, which route will be used, and what to fix."""
