"""Keeping commands from the portal, with Landlock and seccomp. See docs/confinement.md."""
