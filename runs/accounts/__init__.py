"""Members, invitations, tokens and passwords: what people manage without an admin."""
