"""The command line: flags.py parses it, and commands.py hands the work to a tool."""
