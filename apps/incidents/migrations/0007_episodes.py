import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("incidents", "0006_row_keys")]

    operations = [
        migrations.AddField("incident", "severity_is_own", models.BooleanField(default=False)),
        migrations.AddField("incident", "is_pinned", models.BooleanField(default=False)),
        migrations.AddField("incident", "episode", models.TextField(blank=True)),
        migrations.AddField("incident", "origin", models.JSONField(default=list)),
        migrations.AddField(
            "incident", "blocked_from", models.DateTimeField(default=django.utils.timezone.now)
        ),
        migrations.AddField("incident", "blocked_until", models.DateTimeField(null=True)),
        migrations.AddField("incident", "worsened_at", models.DateTimeField(null=True)),
        migrations.AddField("incident", "ends_at", models.DateTimeField(null=True)),
        migrations.AddField("record", "is_outdated", models.BooleanField(default=False)),
        migrations.CreateModel(
            "ProblemState",
            [
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "snapshot",
                    models.OneToOneField("clusters.snapshot", models.CASCADE, related_name="problem_state"),
                ),
                (
                    "cluster",
                    models.ForeignKey("clusters.cluster", models.CASCADE, related_name="problem_states"),
                ),
                ("at", models.DateTimeField()),
                ("seen_data", models.BinaryField()),
                ("episodes_data", models.BinaryField(null=True)),
                ("signature", models.CharField(blank=True, max_length=16)),
            ],
            {"ordering": ["at", "pk"]},
        ),
        migrations.AddIndex(
            "problemstate", models.Index(fields=["cluster", "at"], name="problem_states_in_order")
        ),
    ]
