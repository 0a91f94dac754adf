"""A folder or a file for each thing that a user asks of samebits."""
