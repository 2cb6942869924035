"""Playing live scenarios: real models, their bills, and the answers that are kept for reuse."""
