from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("teams", "0003_issuers_from_audit"),
    ]

    operations = [
        migrations.AlterField(
            model_name="apitoken",
            name="scope",
            field=models.CharField(
                choices=[
                    ("upload", "Upload snapshots"),
                    ("read", "Read reports"),
                    ("both", "Upload snapshots and read reports"),
                    ("respond", "Read reports, add notes and make shared links"),
                ],
                default="upload",
                max_length=10,
            ),
        ),
    ]
