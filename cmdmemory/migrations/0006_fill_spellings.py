"""Give each lesson's failed commands rows of their own, and count how often its fix has worked."""

import hashlib
from collections.abc import Iterator
from typing import Any

from django.db import migrations
from django.db.models import F


def key_of(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()


def stem_of(lesson: Any) -> str:
    """Only the stem's hash was stored, but a stem is some first words of its command."""
    words = lesson.command.split(" ")
    beginnings = (" ".join(words[:end]) for end in range(1, len(words)))
    return next(
        (one for one in beginnings if key_of(lesson.project_id, one) == lesson.stem_key), lesson.command
    )


def fill(apps: Any, schema_editor: Any) -> None:
    alias, spelling = schema_editor.connection.alias, apps.get_model("cmdmemory", "Spelling")
    lessons = apps.get_model("cmdmemory", "Lesson").objects.using(alias)

    def spellings() -> Iterator[Any]:
        for lesson in lessons.exclude(project=None).iterator():
            for command in dict.fromkeys([*lesson.old_spellings, lesson.command]):
                yield spelling(
                    lesson_id=lesson.pk,
                    project_id=lesson.project_id,
                    stem=stem_of(lesson)[:200],
                    command=command,
                )

    spelling.objects.using(alias).bulk_create(spellings(), batch_size=500)
    # A fix was trusted to fail as often as it had worked, up to twice.
    lessons.exclude(fix="").filter(fix_is_own=False).update(fix_successes=F("fix_trust"))


class Migration(migrations.Migration):
    dependencies = [("cmdmemory", "0005_lessons_by_cause")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
