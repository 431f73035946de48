from nudges.models.backend import Backend
from nudges.models.channel import Channel, VapidKey
from nudges.models.history import Attempt, Delivery
from nudges.models.live import LiveConversation
from nudges.models.nudge import Nudge
from nudges.models.timer import Claimable, Timer

__all__ = [
    "Attempt",
    "Backend",
    "Channel",
    "Claimable",
    "Delivery",
    "LiveConversation",
    "Nudge",
    "Timer",
    "VapidKey",
]
