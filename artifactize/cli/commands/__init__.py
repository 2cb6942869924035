"""One module for each command. Its `declare` adds the options and names the handler."""
