"""The shapes of /api/nudges. Secrets go in and never come out."""

from typing import Any

from rest_framework import serializers

from nudges.addresses import origin
from nudges.api.access import sees_all_memory
from nudges.models import Attempt, Backend, Channel, Delivery, Nudge, Timer
from nudges.rules.timing import LONGEST_MINUTES


class StatusSerializer(serializers.ModelSerializer[Timer]):
    explanation = serializers.CharField(source="__str__")
    failing = serializers.BooleanField()
    next_check_at = serializers.DateTimeField(source="run_at", allow_null=True)

    class Meta:
        model = Timer
        fields = (
            *("due_at", "reason", "explanation", "failing"),
            *("conversation", "unanswered", "checked_at", "next_check_at"),
        )


class NudgeSerializer(serializers.ModelSerializer[Nudge]):
    quiet_days = serializers.ListField(child=serializers.IntegerField(), required=False, max_length=7)
    domains = serializers.ListField(child=serializers.CharField(), required=False, max_length=100)
    data_origin = serializers.SerializerMethodField()
    status = StatusSerializer(source="timer", read_only=True)

    class Meta:
        model = Nudge
        fields = (
            *("id", "name", "enabled", "backend", "follow_settings", "conversation", "message"),
            *("interval_min", "interval_max", "vary_first_wait"),
            *("time_zone", "quiet_start", "quiet_end", "quiet_days", "max_unanswered", "snoozed_until"),
            *("domains", "data_url", "data_origin", "created_at", "status"),
        )
        extra_kwargs = {"data_url": {"write_only": True}}

    def get_data_origin(self, nudge: Nudge) -> str:
        return origin(nudge.data_url)


class BackendSerializer(serializers.ModelSerializer[Backend]):
    has_token = serializers.SerializerMethodField()

    class Meta:
        model = Backend
        fields = ("id", "name", "kind", "url", "token", "has_token", "project", "from_environment")
        extra_kwargs = {"token": {"write_only": True}}

    def get_has_token(self, backend: Backend) -> bool:
        return bool(backend.token)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        stored = self.instance
        if isinstance(stored, Backend):
            moved = [name for name in ("kind", "url") if attrs.get(name, old := getattr(stored, name)) != old]
            if moved and stored.from_environment:
                raise serializers.ValidationError({moved[0]: "This backend is set by CHAT_API."})
            if moved and stored.token and "token" not in attrs:
                # Or a caller could collect the stored token at an address of their own.
                raise serializers.ValidationError({"token": "Give the token again with a new address."})
        return attrs


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    origin = serializers.SerializerMethodField()

    class Meta:
        model = Channel
        fields = (
            *("id", "name", "kind", "enabled", "address", "keys", "origin"),
            *("from_environment", "paused_until", "last_error", "created_at"),
        )
        extra_kwargs = {"address": {"write_only": True}, "keys": {"write_only": True}}

    def get_origin(self, channel: Channel) -> str:
        return origin(channel.address)

    def validate_kind(self, kind: str) -> str:
        if isinstance(self.instance, Channel) and kind != self.instance.kind:
            raise serializers.ValidationError("A channel's kind cannot change. Add another channel.")
        return kind

    def validate_keys(self, keys: Any) -> Any:
        if not isinstance(keys, dict) or not all(
            name in ("p256dh", "auth") and isinstance(key, str) and key.isascii() and key.isprintable()
            for name, key in keys.items()
        ):
            raise serializers.ValidationError("Give the subscription's p256dh and auth keys.")
        return keys


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    class Meta:
        model = Delivery
        fields = ("channel", "channel_name", "state", "tries", "detail", "finished_at")


class AttemptSerializer(serializers.ModelSerializer[Attempt]):
    explanation = serializers.CharField()
    deliveries = DeliverySerializer(many=True)

    class Meta:
        model = Attempt
        fields = (
            *("id", "nudge", "conversation", "manual", "message", "reply", "outcome", "reason"),
            *("explanation", "due_at", "started_at", "finished_at", "deliveries"),
        )

    def to_representation(self, instance: Attempt) -> dict[str, Any]:
        shown = super().to_representation(instance)
        if instance.holds_memory and not sees_all_memory(self.context["grant"]):
            shown |= {"message": "", "reply": ""}
        return shown


class SnoozeSerializer(serializers.Serializer[None]):
    minutes = serializers.FloatField(min_value=0, max_value=LONGEST_MINUTES, help_text="0 ends a snooze.")


class PreviewSerializer(serializers.Serializer[Any]):
    message = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())


class ConversationSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    title = serializers.CharField()
    active_at = serializers.DateTimeField(allow_null=True)


class WaiterSerializer(serializers.Serializer[Any]):
    session_id = serializers.CharField(trim_whitespace=False)
