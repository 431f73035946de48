from nudges.models.chat import ChatConversation, Phone, Turn
from nudges.models.history import Attempt, Channel, Delivery, VapidKey
from nudges.models.live import LiveConversation
from nudges.models.nudge import Backend, Claimable, Nudge, Reminder, Timer
from nudges.models.tools import ToolCall, ToolServer

__all__ = [
    "Attempt",
    "Backend",
    "Channel",
    "ChatConversation",
    "Claimable",
    "Delivery",
    "LiveConversation",
    "Nudge",
    "Phone",
    "Reminder",
    "Timer",
    "ToolCall",
    "ToolServer",
    "Turn",
    "VapidKey",
]
