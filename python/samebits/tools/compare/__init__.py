"""`samebits compare`: whether the rule sets change the outcome of a program."""
