"""From a spreadsheet and some prompts to a live manifest, for those who have no repository."""
