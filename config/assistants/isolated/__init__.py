"""Each assistant as a model: one question, with no tools, hooks or transcript. See asking.py."""
