"""`--audit`: where CANN's rules differ in a program. kernels/audit does the counting."""
