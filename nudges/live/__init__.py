"""The server's side of nudging an open Claude Code conversation. `nudges/waiter.py` is the client's."""
