"""Who signed, revoked or changed what, and when."""
