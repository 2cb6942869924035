"""Every write that a person or a program can ask of the engine."""
