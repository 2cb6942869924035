"""The pages of Convergences."""
