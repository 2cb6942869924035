from django.urls import path

from runs.webhooks import views

ONE = "projects/<name>/webhooks/<int:webhook_id>"
DELIVERY = f"{ONE}/deliveries/<int:delivery_id>"

urlpatterns = [
    path("projects/<name>/webhooks", views.list_webhooks, name="webhooks"),
    path(ONE, views.show_webhook, name="webhook"),
    path(f"{ONE}/ping", views.ping, name="ping-webhook"),
    path(f"{ONE}/secret", views.rotate_secret, name="rotate-webhook-secret"),
    path(f"{ONE}/delete", views.delete, name="delete-webhook"),
    path(DELIVERY, views.show_delivery, name="delivery"),
    path(f"{DELIVERY}/redeliver", views.redeliver, name="redeliver"),
]
