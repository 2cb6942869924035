from django.apps import AppConfig


class AuditLogConfig(AppConfig):
    name = "runs.auditlog"
    verbose_name = "Audit log"
