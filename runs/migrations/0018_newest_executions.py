from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("runs", "0017_disk_full")]

    operations = [
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["-started_at", "-id"], name="newest_executions"),
        ),
    ]
