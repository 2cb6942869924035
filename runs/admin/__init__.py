"""Django admin. Accounts, Projects and limits are edited here; records change only by actions."""

from runs.admin import accounts, content, projects, providers, receipts, runs, savings, workers

__all__ = ["accounts", "content", "projects", "providers", "receipts", "runs", "savings", "workers"]
