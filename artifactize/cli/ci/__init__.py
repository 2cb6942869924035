"""What `verify` does in a CI job."""
