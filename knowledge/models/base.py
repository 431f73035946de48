import uuid

from django.db import models
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import Grant
from config.models import Project
from knowledge.limits import ID_LENGTH


def new_uid() -> str:
    return str(uuid.uuid4())


class Identified(models.Model):
    """A row that clients can name."""

    uid = models.CharField(_("id"), max_length=ID_LENGTH, unique=True, default=new_uid, editable=False)

    class Meta:
        abstract = True


class InProject(models.Model):
    """A row that belongs to a project or, without one, to the person."""

    # Erasing decides which rows go with a project, and the database refuses to leave any behind.
    project = models.ForeignKey(
        Project,
        models.DO_NOTHING,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        verbose_name=_("project"),
    )

    class Meta:
        abstract = True

    @property
    def project_name(self) -> str:
        return self.project.name if self.project else ""


def within(grant: Grant, path: str = "") -> models.Q:
    """The grant's limits as a filter on facts or captures, reached through `path` such as "fact__"."""
    limits = {"domain": grant.domains, "project": grant.projects}
    return models.Q(**{f"{path}{field}__in": values for field, values in limits.items() if values})
