from django.db import migrations, models

SHARED = "Show these words on shared links, exactly as written"


class Migration(migrations.Migration):
    dependencies = [("incidents", "0004_no_counters")]

    operations = [
        migrations.RenameField("record", "chronicle_data", "history_data"),
        migrations.RemoveField("record", "seen_data"),
        *(
            migrations.AddField(model, "shared", models.BooleanField(SHARED, default=False))
            for model in ("note", "appliedremedy", "annotation")
        ),
    ]
