from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("history", "0002_move_notifications"),
    ]

    operations = [
        migrations.AddField(
            model_name="prometheusserver",
            name="credentials",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="reading",
            name="is_whole",
            field=models.BooleanField(default=True),
        ),
    ]
