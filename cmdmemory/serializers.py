"""What the API takes and gives."""

from rest_framework import serializers

from cmdmemory.limits import LONGEST_ADVICE, LONGEST_FIX, LONGEST_PATH
from cmdmemory.models import Lesson, NeverAllow, Rule
from config.shell import LONGEST_COMMAND


class RawTextField(serializers.CharField):
    """Takes whatever a shell may hold or print, NUL and broken characters included."""

    def __init__(self, *, required: bool = True, allow_blank: bool = False) -> None:
        super().__init__(
            required=required, allow_blank=allow_blank, allow_null=not required, trim_whitespace=False
        )
        self.validators = []

    def to_internal_value(self, data: object) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class LessonSerializer(serializers.ModelSerializer[Lesson]):
    project = serializers.CharField(source="project.whereabouts", allow_null=True, read_only=True)
    fix = serializers.SerializerMethodField()
    scope = serializers.ChoiceField(["project", "global"], read_only=True)
    state = serializers.ChoiceField(Lesson.State.choices, read_only=True)

    class Meta:
        model = Lesson
        fields = (
            *("id", "project", "command", "signature", "scope", "state", "kind"),
            *("failure_count", "confidence"),
            *("advice", "fix", "fix_is_step", "fix_successes", "last_failed_at", "assistant"),
            *("reminder_count", "helped_count", "repeated_count"),
        )

    def get_fix(self, lesson: Lesson) -> str | None:
        return lesson.fix or None


class RuleSerializer(serializers.ModelSerializer[Rule]):
    project = serializers.CharField(source="workspace.path", read_only=True)
    rule = serializers.CharField(source="text", read_only=True)
    reason = serializers.CharField(source="note", read_only=True)

    class Meta:
        model = Rule
        fields = (
            *("id", "project", "command", "rule", "risk", "state", "reason", "file_name"),
            *("approved_count", "success_count", "approval_count", "too_wide"),
        )


class NeverAllowSerializer(serializers.ModelSerializer[NeverAllow]):
    project = serializers.CharField(source="project.whereabouts", allow_null=True, read_only=True)

    class Meta:
        model = NeverAllow
        fields = ("project", "command", "created_at")


class ProjectQuery(serializers.Serializer[None]):
    project = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_PATH)


class LessonChange(serializers.Serializer[None]):
    advice = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_ADVICE)
    fix = serializers.CharField(required=False, allow_blank=True, max_length=LONGEST_FIX)
    fix_is_step = serializers.BooleanField(required=False)
    muted = serializers.BooleanField(required=False)


class NewLesson(LessonChange):
    project = serializers.CharField(max_length=LONGEST_PATH)
    command = serializers.CharField(max_length=LONGEST_COMMAND)
    muted = None  # type: ignore[assignment]


class ExplainRequest(serializers.Serializer[None]):
    command = RawTextField()
    cwd = serializers.CharField(required=False, allow_blank=True, allow_null=True, max_length=LONGEST_PATH)
    output = RawTextField(required=False, allow_blank=True)


class Explanation(serializers.Serializer[None]):
    risk = serializers.CharField()
    rules = serializers.ListField(child=serializers.CharField())
    reason = serializers.CharField()
    signature = serializers.CharField(required=False)
    advice = serializers.CharField(required=False)


class RevokeRequest(serializers.Serializer[None]):
    command = serializers.CharField(max_length=LONGEST_COMMAND)
    cwd = serializers.CharField(max_length=LONGEST_PATH)
    undo = serializers.BooleanField(default=False)
