"""What Familiar knows, and how it came to know it.

An Event is something said in a Session. A Capture is one telling of a fact, and cites the events it came
from. Consolidation turns captures into Facts, which mention Entities. Rows are joined by integer keys;
`uid` is the id that clients see, and survives export and import.
"""

from knowledge.models.checks import Breach, CheckKey
from knowledge.models.code import ChangedFile, CommitReason, FactFile, FollowedCheckout, SharedFile
from knowledge.models.consolidation import Conflict, Consolidation, Lease, MatchKey, ModelCall, OpenThread
from knowledge.models.context import Handover, Unwanted
from knowledge.models.conversation import AnnouncedCall, Event, Session
from knowledge.models.entities import Alias, Entity, Mention, Relationship
from knowledge.models.facts import Capture, CheckMode, Citation, Fact, FactKind, Origin

__all__ = [
    "Alias",
    "AnnouncedCall",
    "Breach",
    "Capture",
    "ChangedFile",
    "CheckKey",
    "CheckMode",
    "Citation",
    "CommitReason",
    "Conflict",
    "Consolidation",
    "Entity",
    "Event",
    "Fact",
    "FactFile",
    "FactKind",
    "FollowedCheckout",
    "Handover",
    "Lease",
    "MatchKey",
    "Mention",
    "ModelCall",
    "OpenThread",
    "Origin",
    "Relationship",
    "Session",
    "SharedFile",
    "Unwanted",
]
