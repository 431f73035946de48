"""Projects: what a folder says of itself, which project that is, and mending a wrong guess."""
