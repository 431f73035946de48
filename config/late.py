"""Functions that an app registers at start-up, but imports on first use, so that commands start quickly."""

from collections.abc import Callable
from typing import Any

from django.utils.module_loading import import_string


def late(dotted_name: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        return import_string(dotted_name)(*arguments)

    call.__module__, _, call.__name__ = dotted_name.rpartition(".")
    return call
