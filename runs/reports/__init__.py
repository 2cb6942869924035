"""What pages and the API say about Runs, Gates and Snapshots. Nothing here writes."""
