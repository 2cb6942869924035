"""`doctor`: what is wrong with this host, and how to fix it. It changes nothing."""
