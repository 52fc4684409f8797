import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notifications", "0003_no_claims")]

    operations = [
        migrations.AddField(
            "channel",
            "name",
            models.CharField(blank=True, help_text="Optional, such as “#platform-oncall”.", max_length=60),
        ),
        migrations.AddField(
            "channel",
            "format",
            models.CharField(
                "A webhook gets",
                max_length=4,
                default="chat",
                choices=[
                    ("chat", "Text, for Slack and compatible tools"),
                    ("json", "Signed JSON, for paging and ticket tools"),
                ],
            ),
        ),
        migrations.AddField("channel", "signing_secret", models.CharField(blank=True, max_length=60)),
        migrations.AddField(
            "notice",
            "cluster",
            models.ForeignKey("clusters.cluster", models.CASCADE, null=True, related_name="notices"),
        ),
        migrations.AddField(
            "notice", "event", models.CharField(default="message.sent", max_length=40), preserve_default=False
        ),
        migrations.AddField("notice", "at", models.DateTimeField(default=django.utils.timezone.now)),
        migrations.AddField("notice", "facts", models.JSONField(default=dict)),
        migrations.CreateModel(
            "Condition",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("cluster", models.ForeignKey("clusters.cluster", models.CASCADE, related_name="conditions")),
                ("topic", models.CharField(max_length=20)),
                ("key", models.TextField(blank=True)),
                ("is_active", models.BooleanField(default=False)),
                ("is_flapping", models.BooleanField(default=False)),
                ("seen_at", models.DateTimeField(null=True)),
                ("path", models.TextField()),
                ("summary", models.TextField(blank=True)),
                ("kinds", models.JSONField(default=list)),
            ],
        ),
        migrations.AddConstraint(
            "condition",
            models.UniqueConstraint(fields=("cluster", "topic", "key"), name="one_condition_a_key"),
        ),
    ]
