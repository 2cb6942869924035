"""Feeds the state machine from the database, stores what it decides, and runs the work."""
