"""The pages of Iterations."""
