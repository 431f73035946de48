"""Who is calling a tool, from which conversation, and how a retried write happens once."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from django.db import IntegrityError

from config.accounts.grants import Grant
from config.models import Project
from config.projects.directory import project_at
from config.projects.identity import NOWHERE, Repository
from knowledge.models import Session
from knowledge.models.base import Identified, new_uid
from knowledge.projects import require_project


@dataclass(frozen=True)
class Caller:
    grant: Grant
    request_id: str = ""
    session_id: str = ""
    assistant: str = ""  # known only through the bridge
    announced: bool = False  # a hook vouches for `session_id`
    repository: Repository = NOWHERE  # the one that the bridge runs in

    @property
    def name(self) -> str:
        return self.assistant if self.grant.local else self.grant.name

    def project(self) -> Project:
        """Where the caller is working. Only its folder tells whether that is a submodule."""
        session = Session.objects.filter(uid=self.session_id).select_related("project").first()
        here = project_at(self.repository)
        return session.project if session and session.project and session.project != here else here

    def project_named(self, spelled: str) -> Project | None:
        """What a `project` argument means; None if it is blank."""
        if not spelled.strip():
            return None
        return require_project(self.grant, spelled, near=self.project())

    @property
    def default_session_id(self) -> str:
        """Scripts that name no conversation share one for each token and repository."""
        folder = self.repository.path
        place = f"-{uuid.uuid5(uuid.NAMESPACE_URL, folder).hex[:8]}" if folder else ""
        return self.session_id or f"direct-{self.grant.name}{place}"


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
