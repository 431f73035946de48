import uuid

from django.db import models
from django.utils.translation import gettext_lazy as _

from knowledge.limits import ID_LENGTH


def new_uid() -> str:
    return str(uuid.uuid4())


class Identified(models.Model):
    """A row that clients can name."""

    uid = models.CharField(_("id"), max_length=ID_LENGTH, unique=True, default=new_uid, editable=False)

    class Meta:
        abstract = True
