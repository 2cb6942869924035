"""The scripts that `init` copies into a project. Each needs only Python 3.9."""
