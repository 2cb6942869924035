"""What pages, share links and the HTML export all show."""
