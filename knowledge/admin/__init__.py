"""The Knowledge pages. They only read: every change goes through the services."""

from django.contrib import admin

from config.models import Project
from knowledge import models
from knowledge.admin.consolidation import CaptureAdmin, ConflictAdmin, ConsolidationAdmin, ModelCallAdmin
from knowledge.admin.context import ProjectAdmin
from knowledge.admin.conversations import ConversationAdmin
from knowledge.admin.entities import EntityAdmin
from knowledge.admin.facts import FactAdmin

# In the order of the menu.
admin.site.register(models.Fact, FactAdmin)
admin.site.register(models.Capture, CaptureAdmin)
admin.site.register(models.Conflict, ConflictAdmin)
admin.site.register(models.Entity, EntityAdmin)
admin.site.register(Project, ProjectAdmin)
admin.site.register(models.Session, ConversationAdmin)
admin.site.register(models.Consolidation, ConsolidationAdmin)
admin.site.register(models.ModelCall, ModelCallAdmin)
