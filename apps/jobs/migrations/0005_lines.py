from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0004_team_required")]

    operations = [migrations.AddField("job", "line", models.CharField(blank=True, max_length=50))]
