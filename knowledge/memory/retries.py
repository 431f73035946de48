"""Makes a write that is retried, after its answer was lost, happen once: the request names the row."""

import uuid
from collections.abc import Callable
from typing import TypeVar

from django.db import IntegrityError

from knowledge.models.base import Identified, new_uid
from knowledge.tools.caller import Caller

Row = TypeVar("Row", bound=Identified)


def uid_for(caller: Caller) -> str:
    if not caller.request_id:
        return new_uid()
    # With the token's name in it, one client cannot name another's row.
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{caller.grant.name}/{caller.request_id}"))


def once(caller: Caller, model: type[Row], store: Callable[[], Row]) -> Row:
    """`store` is atomic, and gives its row the uid of `uid_for`."""
    try:
        return store()
    except IntegrityError:
        if earlier := model._default_manager.filter(uid=uid_for(caller)).first():
            return earlier
        raise
