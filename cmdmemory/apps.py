from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _

from cmdmemory.options import CommandMemoryOptions


class CommandMemoryConfig(AppConfig):
    name = "cmdmemory"
    verbose_name = _("Commands")
    options = CommandMemoryOptions
