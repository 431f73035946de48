"""The companion: conversations that Familiar keeps itself, their API, their page and its set-up."""
