from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("notifications", "0005_what_was_told")]

    operations = [migrations.RemoveField("watch", "risks")]
