"""The tables are renamed with their rows. The first migration of `jobs` takes them over."""

from django.db import migrations

MOVED = ("result", "job")


class Migration(migrations.Migration):
    dependencies = [("clusters", "0002_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.AlterModelTable(name, f"jobs_{name}") for name in MOVED],
            state_operations=[migrations.DeleteModel(name) for name in MOVED],
        )
    ]
