"""An agent Eval as a Task: what the model is told, and what counts as its verdict."""
