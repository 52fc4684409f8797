from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("clusters", "0005_names_and_usage_uploads")]

    operations = [migrations.AddField("snapshot", "waits_by_design", models.BooleanField(default=False))]
