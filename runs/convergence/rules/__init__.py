"""The rules of a Convergence. They know nothing of Django or of any provider."""
