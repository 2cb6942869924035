"""The site: settings, URLs, the API root, the command line and the demo."""
