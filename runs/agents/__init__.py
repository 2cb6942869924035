"""Reviews by models: providers, the tool loop, tools, transcripts and prices."""
