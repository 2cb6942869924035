"""The three protocols in which providers are spoken to."""
