"""Reading tables of observed rewards.

``readers.read`` takes a table through these stages, each of which returns a new value:

1. ``sources`` gives the wanted columns of a file or a frame, as `Cells`.
2. ``filters`` keeps the cells of the rows that ``where=`` asks for.
3. ``numbers`` and ``labels`` read the cells, which makes them `Rows`.
4. ``totals``, and then ``validity``, leave out or refuse the rows that are not observations.
5. ``pooling`` makes the rest each arm's `Outcomes`.

Only ``outcomes`` and ``summary`` are imported before a read, since pyarrow is slow to load.
"""
