"""Matrices of scenarios by variants: played, audited, ranked and diffed."""
