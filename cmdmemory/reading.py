"""What other apps may read of command memory."""

from cmdmemory.lessons.advice import as_told, describe_lesson
from cmdmemory.models import Lesson, Run
from config.memories import PastRun
from config.models import Project


def recent_lessons(limit: int) -> list[str]:
    """One line for each of the newest lessons that are still in force."""
    lessons = Lesson.objects.noteworthy().filter(retired=False).select_related("project")
    return [_line(lesson) for lesson in as_told(lessons.order_by("-last_failed_at")[:limit])]


def latest_runs(project: Project | None, limit: int) -> list[PastRun]:
    """Those of one project or, with none, of all."""
    runs = Run.objects.filter(workspace__project=project) if project else Run.objects.all()
    rows = runs.order_by("-occurred_at").values_list("conversation", "command", "in_powershell")
    return [PastRun(*row) for row in rows[:limit]]


def _line(lesson: Lesson) -> str:
    place = f" ({lesson.project.name})" if lesson.project else ""
    return f"{describe_lesson(lesson)}{place}"
