from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_carry_over")]

    operations = [
        migrations.AlterField(
            "job", "team", models.ForeignKey("teams.team", models.CASCADE, related_name="jobs")
        )
    ]
