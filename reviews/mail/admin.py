from django.contrib import admin

from reviews.mail.models import Letter
from runs.admin.common import RecordAdmin


@admin.register(Letter)
class LetterAdmin(RecordAdmin[Letter]):
    list_display = ["__str__", "user", "sent_at", "tries", "due_at", "error"]
    list_select_related = ["user"]
    list_filter = [("sent_at", admin.EmptyFieldListFilter)]
    search_fields = ["run__id__exact", "user__username"]
    search_help_text = "A Run's id, or a username."
