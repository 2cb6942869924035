"""What all the hosts of one installation have to agree on."""
