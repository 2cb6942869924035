"""What an Iteration is to play, and the files that it names. Pure."""
