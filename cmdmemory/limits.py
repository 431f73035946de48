"""Limits on what people and assistants give command memory. docs/commands.md lists them."""

LONGEST_OUTPUT = 30_000  # of which a cause is sought in both ends
LONGEST_ADVICE = 1000
LONGEST_FIX = 300
LONGEST_LEARNED_FIX = 200  # bytes
LONGEST_REMINDER = 600  # bytes
LONGEST_PATH = 4096
