"""The tables are renamed with their rows. The first migration of `notifications` takes them over."""

from django.db import migrations

MOVED = ("delivery", "notice", "channel", "watch")


class Migration(migrations.Migration):
    dependencies = [("history", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable(name, f"notifications_{name}") for name in MOVED],
            state_operations=[migrations.DeleteModel(name) for name in MOVED],
        )
    ]
