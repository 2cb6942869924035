"""What is dropped once it is old, and what never is."""
