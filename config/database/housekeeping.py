"""Keeps the bookkeeping tables, and the database's file, from growing for ever."""

from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.utils import timezone
from django_q.models import Failure, OrmQ

from config.database.engines import shrink
from config.hooks import spool
from config.models import HookReceipt, LoginLink

# Long enough for a laptop that spooled an event which this server had stored to come back online.
RECEIPT_LIFE = timedelta(days=30)
KEPT_FAILURES = 200
BATCH = 500


def prune_bookkeeping() -> None:
    now = timezone.now()
    LoginLink.objects.filter(expires_at__lt=now).delete()
    Session.objects.filter(expire_date__lt=now).delete()
    OrmQ.objects.filter(lock__lt=now - timedelta(days=7)).delete()
    for oldest_kept in Failure.objects.order_by("-stopped")[KEPT_FAILURES - 1 : KEPT_FAILURES]:
        Failure.objects.filter(stopped__lt=oldest_kept.stopped).delete()
    if not spool.waiting(settings.DATA_DIR):
        old = HookReceipt.objects.filter(received_at__lt=now - RECEIPT_LIFE).values_list("pk", flat=True)
        while batch := list(old[:BATCH]):
            HookReceipt.objects.filter(pk__in=batch).delete()
    shrink()
