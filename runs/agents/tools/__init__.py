"""The tools through which a model looks at what a Key covers, and at nothing else."""
