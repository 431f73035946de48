"""The knowledge keys of config.json, which stand at its top level as they do in OpenMemory's."""

from config.options.section import Section


class KnowledgeOptions(Section):
    pass
