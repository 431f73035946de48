"""The `commands` section of config.json."""

from config.options.section import Section


class CommandOptions(Section):
    pass
