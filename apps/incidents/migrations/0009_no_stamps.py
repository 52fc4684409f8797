from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("incidents", "0008_carry_over")]

    operations = [migrations.RemoveField("incident", "opened_on"), migrations.RemoveField("record", "stamps")]
