from typing import Any

from django.conf import settings

from config.management.base import FamiliarCommand
from config.server.control import stop_server


class Command(FamiliarCommand):
    help = "Stop the server, and wait until it has exited."
    needs_store = False

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write("Stopped." if stop_server(settings.DATA_DIR) else "Familiar is not running.")
