"""The `search` section of config.json."""

from config.options.section import Section


class SearchOptions(Section):
    pass
