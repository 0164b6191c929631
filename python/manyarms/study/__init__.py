"""Grids of policies and reservoirs, read from a file and kept in a folder."""
