"""Secrets that were stored before the rules could tell them: finding and withholding them."""

import re
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Count, Max
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from config.health.findings import Finding, Level
from config.models import FoundSecret, SecretCheck
from config.privacy import places
from config.privacy.phrases import Phrases, texts_in
from config.privacy.redaction import EDITION, MARK, Framed, map_texts, scrub, scrub_json, secrets_in
from config.privacy.values import could_be_password

T = TypeVar("T")

JOB_SECONDS = 240
SHORTEST_PART = 4
_CUT_WORD = re.compile(
    r"(?<![!-~])(?P<head>[!-~]++)(?=\n?…|\n\[cut\])|(?:(?<=…)|(?<=…\n)|(?<=\[cut\]\n))[!-~]+"
)
_APART = "\n" * 5


def check_stored_text(seconds: float = JOB_SECONDS) -> None:
    """A job. Its progress is in the database, so a restored backup brings its own and is checked again."""
    deadline = time.monotonic() + seconds
    FoundSecret.objects.exclude(table__in=[model._meta.label for model in places.tables()]).delete()
    for model in _unchecked():
        label = model._meta.label
        SecretCheck.objects.filter(table=label).exclude(edition=EDITION).delete()
        check = SecretCheck.objects.get_or_create(table=label, defaults={"edition": EDITION})[0]
        progress = SecretCheck.objects.filter(pk=check.pk)
        for rows in places.walk(model, check.reached or None):
            suspects = [key for key, values in rows if _secrets_of(values)]
            with transaction.atomic():
                # What an earlier edition took for a secret may be none.
                FoundSecret.objects.filter(table=label, row__in=[key for key, _values in rows]).delete()
                # Read again, in case a row was erased meanwhile.
                _note(label, list(places.read_rows(model, suspects)))
                progress.update(reached=rows[-1][0])
            if time.monotonic() > deadline:
                return
        progress.update(finished=True)


def _unchecked() -> list[places.Table]:
    done = set(SecretCheck.objects.filter(edition=EDITION, finished=True).values_list("table", flat=True))
    return [model for model in places.tables() if model._meta.label not in done]


def _secrets_of(values: dict[str, Any]) -> set[str]:
    stored = list(values.values())
    clean = set(texts_in([scrub_json(value) for value in stored]))
    # A text with no secret of its own was hidden by its key.
    return {secret for text in set(texts_in(stored)) - clean for secret in secrets_in(text) or [text]}


def _note(label: str, rows: list[places.Row]) -> None:
    FoundSecret.objects.bulk_create(
        FoundSecret(table=label, row=key, text=text) for key, values in rows for text in _secrets_of(values)
    )


def found_secrets() -> list[str]:
    return list(FoundSecret.objects.values_list("text", flat=True).distinct())


def distinctive(secrets: list[str]) -> Phrases:
    """Those that are secret wherever they stand. A password such as "postgres" is so only beside its name."""
    return Phrases((text for text in secrets if could_be_password(text) or len(text) > 40), MARK)


_withheld: tuple[object, Phrases] = None, Phrases()


def _found_so_far() -> Phrases:
    """The distinctive secrets that the check has found. They are read again only when they have changed."""
    global _withheld
    state = FoundSecret.objects.aggregate(Max("id"), Count("id"))
    if state != _withheld[0]:
        _withheld = state, distinctive(found_secrets())
    return _withheld[1]


def withhold(value: T) -> T:
    """Make stored text, or JSON that holds some, safe to give to an assistant or a model.

    Today's rules apply at once. What the check has found is also held back where it stands without its name,
    or where a cut has left a part of it.
    """
    found = _found_so_far()
    texts = set(texts_in(value))
    together = _APART.join(texts)
    unscrubbed = _APART.join(text for text in texts if not isinstance(text, Framed))
    if scrub(unscrubbed) != unscrubbed:  # one look at all is far quicker than one at each
        value = map_texts(value, lambda text: text if isinstance(text, Framed) else scrub(text))
    withheld: T = found.blank(value)
    if found and ("…" in together or "[cut]" in together):
        hide = partial(_hide_part, found.texts)
        withheld = map_texts(withheld, lambda text: _CUT_WORD.sub(hide, text))
    return withheld


def _hide_part(secrets: set[str], cut: re.Match[str]) -> str:
    """A word before a cut may end with a secret's start, and one after a cut may start with its end."""
    word = cut[0]
    for secret in secrets:
        if cut["head"]:
            at = word.rfind(secret[:SHORTEST_PART])
            if at >= 0 and secret.startswith(word[at:]):
                return word[:at] + MARK
        elif (at := word.find(secret[-SHORTEST_PART:])) >= 0 and secret.endswith(word[: at + SHORTEST_PART]):
            return MARK + word[at + SHORTEST_PART :]
    return word


def is_checking() -> bool:
    return bool(_unchecked())


def check_secrets() -> Iterator[Finding]:
    if count := FoundSecret.objects.values("text").distinct().count():
        detail = ngettext(
            "%(count)d likely secret was stored before Familiar could tell. Assistants are not given it.",
            "%(count)d likely secrets were stored before Familiar could tell. Assistants are not given them.",
            count,
        )
        cure = _("Review and redact them on the admin's Secrets page, or with `familiar erase --secrets`.")
        yield Finding(_("Secrets"), Level.WARNING, detail % {"count": count}, cure)
