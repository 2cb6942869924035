"""The content store: each Project's blobs, folders and Snapshots, by digest."""
