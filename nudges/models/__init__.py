from nudges.models.history import Attempt, Channel, Delivery, VapidKey
from nudges.models.live import LiveConversation
from nudges.models.nudge import Backend, Claimable, Nudge, Timer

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
