from django.contrib import admin

from runs.admin.common import RecordAdmin
from runs.webhooks.models import Delivery, Webhook


@admin.register(Webhook)
class WebhookAdmin(RecordAdmin[Webhook]):
    list_display = ["__str__", "project", "active", "set_by", "stopped_because"]
    list_select_related = ["project", "set_by"]
    list_filter = ["active", "project"]
    search_fields = ["url"]


@admin.register(Delivery)
class DeliveryAdmin(RecordAdmin[Delivery]):
    list_display = ["message_id", "webhook_id", "event", "subject", "state", "tries", "created_at"]
    list_filter = ["delivered"]
    search_fields = ["message_id__exact", "subject__exact"]
    search_help_text = "A message's, a Run's or an Iteration's id."
