"""The admin's pages, registered in the order of its menu."""

from django.contrib import admin

from nudges.admin.backend import BackendAdmin
from nudges.admin.channel import ChannelAdmin
from nudges.admin.history import AttemptAdmin
from nudges.admin.nudge import NudgeAdmin
from nudges.models import Attempt, Backend, Channel, Nudge

admin.site.register(Nudge, NudgeAdmin)
admin.site.register(Attempt, AttemptAdmin)
admin.site.register(Backend, BackendAdmin)
admin.site.register(Channel, ChannelAdmin)
