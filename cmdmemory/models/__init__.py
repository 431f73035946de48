from cmdmemory.models.lessons import Lesson, Reminder
from cmdmemory.models.projects import Conversation, Project
from cmdmemory.models.rules import NeverAllow, Rule
from cmdmemory.models.runs import Run, Tally

__all__ = ["Conversation", "Lesson", "NeverAllow", "Project", "Reminder", "Rule", "Run", "Tally"]
