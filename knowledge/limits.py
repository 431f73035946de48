"""How long things may be. The models, the operations' arguments and the docs all follow these."""

FACT_LENGTH = 10_000
QUOTE_LENGTH = 400
CONTEXT_LENGTH = 2_000
EVENT_LENGTH = 200_000
TOOL_OUTPUT_LENGTH = 8_000
METADATA_LENGTH = 20_000
REFERENCE_LENGTH = 2_000
QUERY_LENGTH = 2_000
ID_LENGTH = 200
NAME_LENGTH = 200
DOMAIN_LENGTH = 64
PATH_LENGTH = 300
PROJECT_LENGTH = 500  # of a name or a path that stands for one
RESULT_LENGTH = 60_000  # of a tool's result for an assistant, as JSON; a Chinese character counts as three
