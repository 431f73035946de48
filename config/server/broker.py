"""django-q2's database broker, cheaper while there is nothing to do."""

import time
from typing import Any

from django.db import close_old_connections
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ

from config.database.prepared import Prepared, Slot

_WAITING = Prepared(lambda: OrmQ.objects.filter(key=Slot("queue"), lock__lt=Slot("now"))[:1])


class DatabaseBroker(ORM):
    def dequeue(self) -> Any:
        """The queues are polled several times a second, and building that query is most of a poll's cost."""
        close_old_connections()
        if _WAITING.first(queue=self.list_key, now=timezone.now()):
            return super().dequeue()
        time.sleep(Conf.POLL)
        return None
