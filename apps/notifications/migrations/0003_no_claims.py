from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("notifications", "0002_pending"), ("jobs", "0003_carry_over")]

    operations = [
        migrations.RemoveField("delivery", "attempts"),
        migrations.RemoveField("delivery", "due_at"),
    ]
