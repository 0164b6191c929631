"""Policies and reservoirs from flags, study files and stored results.

``keys`` reads the settings of a policy or a reward law from its signature, so a new one needs no
edit here. Only ``stored`` imports pydantic, which is slow to load, so neither ``import manyarms``
nor a run from flags may reach it.
"""
