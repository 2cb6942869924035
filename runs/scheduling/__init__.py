"""The state machine that decides what runs when, and the driver that persists it."""
