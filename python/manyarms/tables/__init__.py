"""Reading tables of observed rewards.

``delimited`` and ``frames`` cut a source into blocks of cells, ``rows`` filters the blocks and
turns them into numbers, ``totals`` looks for rows that are not arms, and ``readers`` pools what
is left into ``outcomes``.
"""
