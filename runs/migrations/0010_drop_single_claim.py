from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0009_claims_and_submissions")]

    operations = [
        migrations.RemoveField(model_name="execution", name="claim_lapses_at"),
        migrations.RemoveField(model_name="execution", name="claimant"),
    ]
