"""Cases, the tables that hold them, and what their answers must satisfy. Pure."""
