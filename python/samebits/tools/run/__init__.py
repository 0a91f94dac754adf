"""`samebits run`: our kernels under a program that does not know of them."""
