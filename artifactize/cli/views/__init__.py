"""The API's objects as text for people."""
