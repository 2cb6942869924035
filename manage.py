#!/usr/bin/env python3
"""Django's commands, for work on artifactize itself. `artifactize manage` is the same."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "artifactize.settings")
    execute_from_command_line(sys.argv)
