from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("incidents", "0003_issuers_from_audit"), ("jobs", "0003_carry_over")]

    operations = [migrations.RemoveField("incident", "built"), migrations.RemoveField("incident", "wanted")]
