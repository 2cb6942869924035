"""Projects, their members and their tokens: who may do what."""
