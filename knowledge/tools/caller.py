"""Who is calling a tool, and from which conversation."""

from dataclasses import dataclass

from config.accounts.grants import OWNER, Grant


@dataclass(frozen=True)
class Caller:
    grant: Grant = OWNER
    request_id: str = ""
    session_id: str = ""
    assistant: str = ""  # known only through the bridge
    announced: bool = False  # a hook vouches for `session_id`

    @property
    def name(self) -> str:
        return self.assistant if self.grant.local else self.grant.name

    @property
    def default_session_id(self) -> str:
        """Scripts that name no conversation share one for each token."""
        return self.session_id or f"direct-{self.grant.name}"
