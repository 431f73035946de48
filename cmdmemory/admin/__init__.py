from django.contrib import admin

from cmdmemory.admin.lessons import LessonAdmin
from cmdmemory.admin.rules import NeverAllowAdmin, RuleAdmin
from cmdmemory.models import Lesson, NeverAllow, Rule

admin.site.register(Lesson, LessonAdmin)
admin.site.register(Rule, RuleAdmin)
admin.site.register(NeverAllow, NeverAllowAdmin)
