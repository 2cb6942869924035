"""`artifactize init`: from a Snapshot to the declarations that it could start with."""
