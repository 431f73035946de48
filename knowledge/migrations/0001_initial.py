import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import knowledge.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Consolidation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("trigger", models.CharField(default="manual", max_length=32, verbose_name="started by")),
                ("provider", models.CharField(default="heuristic", max_length=16, verbose_name="sorted by")),
                ("fallback_reason", models.TextField(blank=True, verbose_name="why the model was not used")),
                ("facts_in", models.PositiveIntegerField(default=0, verbose_name="captures")),
                ("facts_graduated", models.PositiveIntegerField(default=0, verbose_name="new facts")),
                ("facts_rejected", models.PositiveIntegerField(default=0, verbose_name="duplicates")),
                (
                    "entities_created",
                    models.PositiveIntegerField(default=0, verbose_name="new people and things"),
                ),
                ("entities_linked", models.PositiveIntegerField(default=0, verbose_name="links")),
                ("supersessions", models.PositiveIntegerField(default=0, verbose_name="facts replaced")),
                ("summary", models.TextField(blank=True, verbose_name="summary")),
                (
                    "started_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="started"
                    ),
                ),
                ("finished_at", models.DateTimeField(blank=True, null=True, verbose_name="finished")),
            ],
            options={
                "verbose_name": "consolidation",
                "verbose_name_plural": "consolidations",
            },
        ),
        migrations.CreateModel(
            name="Lease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("holder", models.CharField(blank=True, max_length=36)),
                ("host", models.CharField(blank=True, max_length=255)),
                ("pid", models.PositiveIntegerField(default=0)),
                ("expires_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="ModelCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("provider", models.CharField(max_length=16, verbose_name="provider")),
                ("purpose", models.CharField(max_length=16, verbose_name="purpose")),
                (
                    "started_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="started"
                    ),
                ),
                (
                    "duration_ms",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="milliseconds"),
                ),
                ("error", models.TextField(blank=True, verbose_name="problem")),
            ],
            options={
                "verbose_name": "model call",
                "verbose_name_plural": "model calls",
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("client", models.CharField(blank=True, max_length=200, verbose_name="assistant")),
                ("project", models.CharField(blank=True, max_length=500, verbose_name="project")),
                (
                    "started_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                (
                    "last_activity_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="last active"
                    ),
                ),
                ("last_sequence", models.PositiveIntegerField(default=0, editable=False)),
            ],
            options={
                "verbose_name": "conversation",
                "verbose_name_plural": "conversations",
            },
        ),
        migrations.CreateModel(
            name="Entity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("key", models.CharField(editable=False, max_length=200)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("person", "Person"),
                            ("organisation", "Organisation"),
                            ("place", "Place"),
                            ("project", "Project"),
                            ("product", "Product"),
                            ("other", "Other"),
                        ],
                        default="other",
                        max_length=32,
                        verbose_name="type",
                    ),
                ),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="details")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="learned"),
                ),
            ],
            options={
                "verbose_name": "person or thing",
                "verbose_name_plural": "people and things",
                "constraints": [models.UniqueConstraint(fields=("key", "type"), name="entity_once")],
            },
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("content", models.TextField(verbose_name="content")),
                ("content_hash", models.CharField(db_index=True, editable=False, max_length=64)),
                ("project", models.CharField(blank=True, max_length=500, verbose_name="project")),
                ("confidence", models.FloatField(default=0.7, verbose_name="confidence")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("explicit", "Captured on purpose"),
                            ("inferred", "Noticed in a conversation"),
                            ("imported", "Imported"),
                        ],
                        default="explicit",
                        max_length=16,
                        verbose_name="origin",
                    ),
                ),
                ("client", models.CharField(blank=True, max_length=200, verbose_name="assistant")),
                ("capture_context", models.TextField(blank=True, verbose_name="context")),
                ("occurred_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="said")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="learned"),
                ),
                ("domain", models.CharField(default="general", max_length=64, verbose_name="domain")),
                ("subdomain", models.CharField(blank=True, max_length=64, verbose_name="subdomain")),
                ("importance", models.FloatField(default=0.5, verbose_name="importance")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Current"),
                            ("superseded", "Replaced"),
                            ("retracted", "Retracted"),
                        ],
                        default="active",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                (
                    "valid_from",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="true from"
                    ),
                ),
                ("valid_until", models.DateTimeField(blank=True, null=True, verbose_name="true until")),
                (
                    "date_precision",
                    models.CharField(
                        blank=True,
                        choices=[("day", "Day"), ("week", "Week"), ("month", "Month"), ("year", "Year")],
                        editable=False,
                        max_length=8,
                    ),
                ),
                ("recurs_on", models.CharField(blank=True, editable=False, max_length=5)),
                ("retired_at", models.DateTimeField(blank=True, null=True, verbose_name="retired")),
                ("retired_reason", models.TextField(blank=True, verbose_name="reason")),
                ("source_count", models.PositiveIntegerField(default=1, verbose_name="times told")),
                ("confirmed_at", models.DateTimeField(blank=True, null=True, verbose_name="last repeated")),
                (
                    "decided_by",
                    models.CharField(default="heuristic", max_length=16, verbose_name="sorted by"),
                ),
                ("awaits_model", models.BooleanField(default=False, verbose_name="waiting for the model")),
                ("keys_edition", models.PositiveSmallIntegerField(db_index=True, default=0, editable=False)),
                (
                    "superseded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="supersedes",
                        to="knowledge.fact",
                        verbose_name="replaced by",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="knowledge.session",
                        verbose_name="conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "fact",
                "verbose_name_plural": "facts",
            },
        ),
        migrations.CreateModel(
            name="OpenThread",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(verbose_name="content")),
                (
                    "opened_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="said"
                    ),
                ),
                (
                    "consolidation",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="threads",
                        to="knowledge.consolidation",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="threads",
                        to="knowledge.fact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Relationship",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(default="co_mentioned", max_length=64, verbose_name="relationship"),
                ),
                ("weight", models.FloatField(default=1.0)),
                (
                    "fact",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="relationships",
                        to="knowledge.fact",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outgoing",
                        to="knowledge.entity",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incoming",
                        to="knowledge.entity",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("sequence", models.PositiveIntegerField(verbose_name="position")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("user", "You"),
                            ("assistant", "Assistant"),
                            ("system", "System"),
                            ("tool", "Tool"),
                        ],
                        default="user",
                        max_length=16,
                        verbose_name="speaker",
                    ),
                ),
                (
                    "event_type",
                    models.CharField(
                        choices=[
                            ("message", "Message"),
                            ("tool_call", "Tool call"),
                            ("tool_result", "Tool result"),
                            ("artifact", "Artifact"),
                        ],
                        default="message",
                        max_length=16,
                        verbose_name="kind",
                    ),
                ),
                ("content_type", models.CharField(default="text", max_length=16, verbose_name="format")),
                ("content", models.TextField(blank=True, null=True, verbose_name="content")),
                ("content_ref", models.TextField(blank=True, verbose_name="link")),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="details")),
                (
                    "occurred_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, verbose_name="said"
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="recorded"),
                ),
                ("awaits_extraction", models.BooleanField(default=False, editable=False)),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="events",
                        to="knowledge.session",
                        verbose_name="conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "message",
                "verbose_name_plural": "messages",
            },
        ),
        migrations.AddField(
            model_name="consolidation",
            name="session",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="knowledge.session",
            ),
        ),
        migrations.CreateModel(
            name="Capture",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("content", models.TextField(verbose_name="content")),
                ("content_hash", models.CharField(db_index=True, editable=False, max_length=64)),
                ("project", models.CharField(blank=True, max_length=500, verbose_name="project")),
                ("confidence", models.FloatField(default=0.7, verbose_name="confidence")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("explicit", "Captured on purpose"),
                            ("inferred", "Noticed in a conversation"),
                            ("imported", "Imported"),
                        ],
                        default="explicit",
                        max_length=16,
                        verbose_name="origin",
                    ),
                ),
                ("client", models.CharField(blank=True, max_length=200, verbose_name="assistant")),
                ("capture_context", models.TextField(blank=True, verbose_name="context")),
                ("occurred_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="said")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="learned"),
                ),
                ("domain_hint", models.CharField(blank=True, max_length=64, verbose_name="suggested domain")),
                ("domain", models.CharField(blank=True, max_length=64, verbose_name="domain")),
                ("domain_limits", models.JSONField(blank=True, default=list, editable=False)),
                ("importance", models.FloatField(blank=True, null=True, verbose_name="importance")),
                ("utc_offset", models.SmallIntegerField(blank=True, editable=False, null=True)),
                ("use_model", models.BooleanField(default=True, editable=False)),
                ("consolidated_at", models.DateTimeField(blank=True, null=True, verbose_name="consolidated")),
                ("error", models.TextField(blank=True, verbose_name="problem")),
                (
                    "consolidation",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="captures",
                        to="knowledge.consolidation",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="captures",
                        to="knowledge.fact",
                        verbose_name="fact",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)ss",
                        to="knowledge.session",
                        verbose_name="conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "capture",
                "verbose_name_plural": "captures",
            },
        ),
        migrations.CreateModel(
            name="AnnouncedCall",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tool_use_id", models.CharField(db_index=True, max_length=200)),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.session"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Citation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("primary", "Primary"),
                            ("corroborating", "Corroborating"),
                            ("contextual", "Contextual"),
                        ],
                        default="primary",
                        max_length=16,
                    ),
                ),
                ("relevance", models.FloatField(default=1.0)),
                (
                    "capture",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="citations",
                        to="knowledge.capture",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="citations",
                        to="knowledge.event",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("capture", "event"), name="citation_once")],
            },
        ),
        migrations.CreateModel(
            name="Conflict",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "uid",
                    models.CharField(
                        default=knowledge.models.base.new_uid,
                        editable=False,
                        max_length=200,
                        unique=True,
                        verbose_name="id",
                    ),
                ),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="noticed"),
                ),
                ("settled_at", models.DateTimeField(blank=True, null=True, verbose_name="settled")),
                (
                    "newer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                        verbose_name="later fact",
                    ),
                ),
                (
                    "older",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                        verbose_name="earlier fact",
                    ),
                ),
            ],
            options={
                "verbose_name": "conflict",
                "verbose_name_plural": "conflicts",
                "constraints": [models.UniqueConstraint(fields=("older", "newer"), name="conflict_once")],
            },
        ),
        migrations.CreateModel(
            name="Alias",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, verbose_name="name")),
                ("key", models.CharField(editable=False, max_length=200)),
                (
                    "entity",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="aliases",
                        to="knowledge.entity",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                    ),
                ),
            ],
            options={
                "verbose_name": "other name",
                "verbose_name_plural": "other names",
                "constraints": [models.UniqueConstraint(fields=("key", "entity"), name="alias_once")],
            },
        ),
        migrations.CreateModel(
            name="MatchKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="knowledge.fact"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["key", "fact"], name="match_key")],
            },
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "relationship",
                    models.CharField(default="mentioned", max_length=64, verbose_name="relationship"),
                ),
                (
                    "entity",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mentions",
                        to="knowledge.entity",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mentions",
                        to="knowledge.fact",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("entity", "fact"), name="mention_once")],
            },
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["status", "domain", "importance"], name="fact_by_domain"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["project", "status"], name="fact_by_project"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["created_at"], name="fact_by_age"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["importance"], name="fact_by_importance"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("retired_at__isnull", False)), fields=["retired_at"], name="fact_retired"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["recurs_on"], name="fact_recurring"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("awaits_model", True)), fields=["id"], name="fact_awaiting_model"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("awaits_extraction", True)), fields=["id"], name="event_unread"
            ),
        ),
        migrations.AddConstraint(
            model_name="event",
            constraint=models.UniqueConstraint(fields=("session", "sequence"), name="event_sequence"),
        ),
        migrations.AddIndex(
            model_name="capture",
            index=models.Index(
                condition=models.Q(("consolidated_at", None)), fields=["id"], name="capture_pending"
            ),
        ),
    ]
