"""`--audit`: where the two rule sets differ in a program. kernels/audit does the counting."""
