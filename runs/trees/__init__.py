"""Walking, hashing and comparing file trees. Nothing here imports Django."""
