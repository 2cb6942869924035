"""An installation in one file, and back again on any database and storage."""
