from typing import Any

from django.conf import settings

from config.management.base import FamiliarCommand
from config.privacy.pause import set_paused


class Command(FamiliarCommand):
    help = "Record from hooks again."
    needs_store = False

    def handle(self, *args: Any, **options: Any) -> None:
        set_paused(settings.DATA_DIR, False)
        self.stdout.write("Recording is on.")
