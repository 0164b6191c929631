"""Reading tables of observed rewards.

``delimited`` and ``frames`` cut a source into blocks of cells, ``rows`` passes them through
``filters`` and has ``cells`` interpret them, ``totals`` looks for rows that are not arms, and
``readers`` pools what is left into ``outcomes``.
"""
