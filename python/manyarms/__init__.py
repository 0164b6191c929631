"""Bandits with more arms than anyone can try."""
