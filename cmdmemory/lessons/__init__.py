"""Learning from failures, and reminding assistants of them."""
