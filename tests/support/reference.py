"""`python -m tests.support.reference` rewrites the tables in docs/reference.md from the code."""

import json
import os
import re

import django
from django.core.management import get_commands, load_command_class
from pydantic import BaseModel

from tests.support.tools import ROOT

PAGE = ROOT / "docs" / "reference.md"
_GENERATED = re.compile(r"(<!-- (\w+): written by `make reference` -->\n).*?(<!-- end -->)", re.DOTALL)
_ON_EVERY_COMMAND = re.compile(r"\x1b\[[\d;]*m|\[-h\]|\[--data DIR\]|\[--skip-checks\]")


def commands():
    from config.database.engines import OWN_APPS
    from config.management.base import DESCRIBED_HERE

    rows = {name: (name.replace("_", "-"), summary) for name, summary in DESCRIBED_HERE.items()}
    for name, app in get_commands().items():
        if app in OWN_APPS:
            command = load_command_class(app, name)
            usage = " ".join(command.create_parser("familiar", name).format_usage().split())
            usage = _ON_EVERY_COMMAND.sub("", usage).partition("familiar ")[2]
            rows[name] = (" ".join(usage.split()), command.help)
    return table(["Command", "Does"], [(f"`{rows[name][0]}`", rows[name][1]) for name in sorted(rows)])


def tools():
    from knowledge.tools.catalogue import TOOLS

    rows = []
    for tool in TOOLS.values():
        fields = tool.arguments.model_fields
        required = [f"**`{name}`**" for name in fields if fields[name].is_required()]
        optional = [f"`{name}`" for name in fields if not fields[name].is_required()]
        first_sentence = re.split(r"(?<=\.) ", tool.description)[0]
        keys = ", ".join(f"`{key}`" for key in tool.result_keys.split())
        rows.append(
            (f"`{tool.name}`", first_sentence, ", ".join(required + optional), keys, tool.scope.value)
        )
    return table(["Tool", "Does", "Arguments", "Result", "Scope"], rows)


def settings():
    from config.options import schema

    return table(["Key", "Default", "Meaning"], list(_settings_in(schema()())))


def _settings_in(section, prefix=""):
    defaults = section.model_dump(mode="json")
    described = type(section).model_json_schema()["properties"]
    for name, field in type(section).model_fields.items():
        if isinstance(inner := getattr(section, name), BaseModel):
            yield from _settings_in(inner, f"{prefix}{name}.")
            continue
        meaning = f"**{field.title}.** {field.description}"
        if choices := described[name].get("items", described[name]).get("enum"):
            labels = described[name].get("labels", {})
            values = [f"`{one}` ({labels[one]})" if one in labels else f"`{one}`" for one in choices]
            meaning += f" Values: {', '.join(values)}."
        yield f"`{prefix}{name}`", f"`{json.dumps(defaults[name], ensure_ascii=False)}`", meaning


def table(headings, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in [headings, *rows]]
    lines = [f"| {line} |\n" for line in lines]
    return "".join([lines[0], "|---" * len(headings) + "|\n", *lines[1:]])


TABLES = {"commands": commands, "tools": tools, "settings": settings}


def up_to_date(page):
    return _GENERATED.sub(lambda found: found[1] + TABLES[found[2]]() + found[3], page)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(up_to_date(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
