"""Rounds in which producers raise Findings and adversaries vote on them."""
