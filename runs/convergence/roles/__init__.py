"""What producers and adversaries are asked, and which of their answers hold."""
