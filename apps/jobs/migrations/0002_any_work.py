from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RenameIndex("job", new_name="jobs_due", old_name="clusters_jo_state_66ca2e_idx"),
        migrations.AddField(
            "job", "team", models.ForeignKey("teams.team", models.CASCADE, null=True, related_name="jobs")
        ),
        migrations.AddField("job", "is_asked_again", models.BooleanField(default=False)),
        migrations.AlterField(
            "job",
            "snapshot",
            models.ForeignKey("clusters.snapshot", models.CASCADE, null=True, related_name="jobs"),
        ),
        migrations.AlterField(
            "job",
            "state",
            models.CharField(
                max_length=10,
                default="queued",
                choices=[
                    (state, state.title()) for state in ("queued", "running", "postponed", "done", "failed")
                ],
            ),
        ),
        migrations.AddConstraint(
            "job",
            models.UniqueConstraint(
                fields=("function", "argument_digest"),
                condition=models.Q(snapshot=None),
                name="one_job_a_task",
            ),
        ),
    ]
