from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0004_mail"),
        ("runs", "0019_fresh_statistics"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(
                condition=models.Q(("kind", "human")),
                fields=["project", "eval"],
                name="signed_by_eval",
            ),
        ),
    ]
