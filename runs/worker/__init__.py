"""The worker's process: its lease, its Huey consumer, and its turn at leading."""
