import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("nudges", "0002_chat"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reminder",
            fields=[],
            options={
                "verbose_name": "reminder",
                "verbose_name_plural": "reminders",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("nudges.nudge",),
        ),
        migrations.AddField(
            model_name="backend",
            name="fitting_tokens",
            field=models.PositiveIntegerField(
                editable=False,
                help_text="The request size, in tokens, that it was found to accept.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="backend",
            name="no_tools_until",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="backend",
            name="spoken_at",
            field=models.DateTimeField(editable=False, help_text="When the person last wrote.", null=True),
        ),
        migrations.AddField(
            model_name="backend",
            name="tool_trouble",
            field=models.TextField(blank=True, editable=False, help_text="Why it last refused tools."),
        ),
        migrations.AddField(
            model_name="chatconversation",
            name="unread",
            field=models.BooleanField(
                default=False, help_text="The companion wrote first, and was not read yet."
            ),
        ),
        migrations.AddField(
            model_name="nudge",
            name="every",
            field=models.PositiveSmallIntegerField(
                default=1, editable=False, help_text="2 is every other time."
            ),
        ),
        migrations.AddField(
            model_name="nudge",
            name="first_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="nudge",
            name="look_up",
            field=models.TextField(
                blank=True, editable=False, help_text="What the model is to find out then."
            ),
        ),
        migrations.AddField(
            model_name="nudge",
            name="remind_at",
            field=models.DateTimeField(
                editable=False, help_text="When it is next due. Empty after a one-off was sent.", null=True
            ),
        ),
        migrations.AddField(
            model_name="nudge",
            name="repeat",
            field=models.CharField(
                blank=True,
                choices=[
                    ("once", "Once"),
                    ("hourly", "Every hour"),
                    ("daily", "Every day"),
                    ("weekdays", "Monday to Friday"),
                    ("weekly", "Every week"),
                    ("monthly", "Every month"),
                    ("yearly", "Every year"),
                ],
                editable=False,
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="kept_reply",
            field=models.TextField(blank=True, help_text="The whole reply that a retry is to replace."),
        ),
        migrations.AddField(
            model_name="turn",
            name="left_out",
            field=models.BooleanField(
                default=False, help_text="The endpoint refused it, so it is not sent again."
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="nudge",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="turns",
                to="nudges.nudge",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="origin",
            field=models.CharField(
                choices=[("person", "Person"), ("nudge", "Nudge"), ("reminder", "Reminder")],
                default="person",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="vapidkey",
            name="signatures",
            field=models.JSONField(default=dict, help_text="The one in use for each push service."),
        ),
        migrations.AlterField(
            model_name="attempt",
            name="reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("unchecked", "Not checked yet."),
                    ("waiting", "Waiting for the silence to pass."),
                    ("set", "A reminder is set for this time."),
                    ("quiet", "Held until the quiet time ends."),
                    ("snoozed", "Snoozed."),
                    ("capped", "The last nudges went unanswered. It resumes when you reply."),
                    ("max_per_day", "Held until tomorrow: today's limit of nudges is reached."),
                    ("unsure", "The last nudge may still be answered, so no other is sent yet."),
                    ("sending", "A nudge is on its way, or its reply is awaited."),
                    ("disabled", "Switched off."),
                    ("disabled_by_backend", "Switched off in the backend's settings."),
                    ("no_message", "The backend's settings hold no message to send."),
                    ("no_conversation", "The backend has no conversation yet."),
                    ("no_user_message", "The conversation has no user message yet."),
                    ("spoken", "The conversation moved on just before sending."),
                    ("interrupted", "Familiar was stopped in mid-send."),
                    ("busy", "The backend is busy."),
                    ("not_listening", "No open Claude Code conversation of this project is listening."),
                    ("paused", "Recording is paused, so Claude Code's silence is unknown."),
                    ("not_configured", "The environment does not say how to reach the backend."),
                    ("unreachable", "The backend cannot be reached."),
                    ("slow", "The backend timed out."),
                    ("unauthorised", "The backend refused the token."),
                    ("http_error", "The backend answered with an error."),
                    ("not_understood", "The backend's answer was not understood."),
                    ("bad_settings", "The backend's settings are invalid."),
                    ("reply_failed", "The reply failed."),
                    ("internal_error", "Familiar ran into an error; its log has the details."),
                ],
                max_length=30,
            ),
        ),
        migrations.AlterField(
            model_name="backend",
            name="context_tokens",
            field=models.PositiveIntegerField(
                blank=True,
                default=8000,
                help_text="The most of your memory and messages that the model is sent at once.",
                validators=[
                    django.core.validators.MinValueValidator(1000),
                    django.core.validators.MaxValueValidator(1000000),
                ],
                verbose_name="budget (tokens)",
            ),
        ),
        migrations.AlterField(
            model_name="backend",
            name="kind",
            field=models.CharField(
                choices=[
                    ("chat", "Familiar's own chat, with a model's address and key"),
                    ("gateway", "Chat gateway"),
                    ("opencode", "opencode server"),
                    ("claude-code", "Live Claude Code conversation"),
                ],
                default="gateway",
                max_length=20,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="timer",
            name="reason",
            field=models.CharField(
                choices=[
                    ("unchecked", "Not checked yet."),
                    ("waiting", "Waiting for the silence to pass."),
                    ("set", "A reminder is set for this time."),
                    ("quiet", "Held until the quiet time ends."),
                    ("snoozed", "Snoozed."),
                    ("capped", "The last nudges went unanswered. It resumes when you reply."),
                    ("max_per_day", "Held until tomorrow: today's limit of nudges is reached."),
                    ("unsure", "The last nudge may still be answered, so no other is sent yet."),
                    ("sending", "A nudge is on its way, or its reply is awaited."),
                    ("disabled", "Switched off."),
                    ("disabled_by_backend", "Switched off in the backend's settings."),
                    ("no_message", "The backend's settings hold no message to send."),
                    ("no_conversation", "The backend has no conversation yet."),
                    ("no_user_message", "The conversation has no user message yet."),
                    ("spoken", "The conversation moved on just before sending."),
                    ("interrupted", "Familiar was stopped in mid-send."),
                    ("busy", "The backend is busy."),
                    ("not_listening", "No open Claude Code conversation of this project is listening."),
                    ("paused", "Recording is paused, so Claude Code's silence is unknown."),
                    ("not_configured", "The environment does not say how to reach the backend."),
                    ("unreachable", "The backend cannot be reached."),
                    ("slow", "The backend timed out."),
                    ("unauthorised", "The backend refused the token."),
                    ("http_error", "The backend answered with an error."),
                    ("not_understood", "The backend's answer was not understood."),
                    ("bad_settings", "The backend's settings are invalid."),
                    ("reply_failed", "The reply failed."),
                    ("internal_error", "Familiar ran into an error; its log has the details."),
                ],
                default="unchecked",
                max_length=30,
            ),
        ),
        migrations.AlterField(
            model_name="turn",
            name="state",
            field=models.CharField(
                choices=[
                    ("writing", "Writing"),
                    ("waiting", "Waiting"),
                    ("done", "Done"),
                    ("cut", "Cut"),
                    ("stopped", "Stopped"),
                    ("failed", "Failed"),
                    ("postponed", "Postponed"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="ToolServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("url", models.CharField(blank=True, max_length=2000, verbose_name="address")),
                (
                    "token",
                    models.CharField(
                        blank=True,
                        max_length=4000,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[ -~]*\\Z", "Use only plain ASCII characters, on one line."
                            )
                        ],
                        verbose_name="token",
                    ),
                ),
                (
                    "command",
                    models.JSONField(blank=True, default=list, help_text="The program and its arguments."),
                ),
                (
                    "env",
                    models.JSONField(
                        blank=True, default=dict, help_text="Environment variables for the program."
                    ),
                ),
                (
                    "allowed_tools",
                    models.JSONField(blank=True, default=list, help_text="The tools that run without a tap."),
                ),
                (
                    "tools",
                    models.JSONField(
                        blank=True, default=list, editable=False, help_text="As the server listed them."
                    ),
                ),
                (
                    "asked_at",
                    models.DateTimeField(
                        editable=False, help_text="When it was last asked for them.", null=True
                    ),
                ),
                ("last_error", models.TextField(blank=True, editable=False)),
                (
                    "backend",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_servers",
                        to="nudges.backend",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool server",
                "verbose_name_plural": "tool servers",
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="ToolCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "round",
                    models.PositiveSmallIntegerField(
                        help_text="The calls that the model asked for together share it."
                    ),
                ),
                (
                    "superseded",
                    models.BooleanField(
                        default=False, help_text="It was made for an earlier try at the reply."
                    ),
                ),
                ("call_id", models.CharField(help_text="The model's id for it.", max_length=200)),
                (
                    "name",
                    models.CharField(help_text="The tool's name, as the model knows it.", max_length=100),
                ),
                (
                    "tool",
                    models.CharField(help_text="The tool's name, as its server knows it.", max_length=200),
                ),
                (
                    "server_name",
                    models.CharField(blank=True, help_text="Empty for Familiar's own tools.", max_length=100),
                ),
                ("arguments", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waits for you"),
                            ("ready", "About to run"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("unknown", "Interrupted; it may have run"),
                            ("refused", "Refused"),
                            ("skipped", "Not run"),
                        ],
                        max_length=10,
                    ),
                ),
                ("result", models.TextField(blank=True)),
                (
                    "had_effect",
                    models.BooleanField(default=False, help_text="It ran, and may have changed something."),
                ),
                (
                    "read_events",
                    models.BooleanField(default=False, help_text="Its result may quote other conversations."),
                ),
                (
                    "echo",
                    models.JSONField(
                        default=dict, help_text="What the model wants back with it. Emptied at the end."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reminder",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="nudges.nudge",
                    ),
                ),
                (
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="calls", to="nudges.turn"
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="nudges.toolserver",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
    ]
