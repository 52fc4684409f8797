from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notifications", "0001_initial")]

    operations = [
        migrations.AddField("delivery", "is_pending", models.BooleanField(default=True)),
        migrations.RunSQL(
            "UPDATE notifications_delivery SET is_pending = due_at IS NOT NULL", migrations.RunSQL.noop
        ),
    ]
