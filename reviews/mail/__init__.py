"""Mail about sign-offs that wait and Runs that are decided."""
