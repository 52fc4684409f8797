import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clusters", "0004_nothing_from_the_future"),
    ]

    operations = [
        migrations.AddField(
            model_name="cluster",
            name="former_names",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="cluster",
            name="is_tentative",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="snapshot",
            name="usage_for",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="usage_uploads",
                to="clusters.snapshot",
            ),
        ),
    ]
