"""The queue and the sign-off page."""
