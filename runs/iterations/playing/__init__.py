"""A worker's part: playing Batches and ending the Iteration."""
