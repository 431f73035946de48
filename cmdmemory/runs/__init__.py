"""Recording the commands that assistants run."""
