"""`artifactize demo`: a sample Project to try, with some history behind it."""
