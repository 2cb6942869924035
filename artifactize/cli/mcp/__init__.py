"""A coding agent's way in. It calls the API as the other commands do."""
