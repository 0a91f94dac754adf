"""`samebits check`: results against their references, bit for bit. All of them go to judge.py."""
