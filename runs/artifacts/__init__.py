"""Declarations, their graph, fingerprints and Keys. Nothing here imports Django."""
