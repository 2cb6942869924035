"""The JSON API's routes for Iterations."""
