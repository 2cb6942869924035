from django.urls import path

from runs.auditlog import views

urlpatterns = [path("projects/<name>/audit-log", views.list_entries, name="audit-log")]
