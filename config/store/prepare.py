"""Brings the data folder to where any command can work with it."""

from django.conf import settings

from config.options.file import check_options
from config.store.schema import migrate_if_behind


def prepare_store() -> None:
    check_options()
    migrate_if_behind(settings.DATA_DIR)
