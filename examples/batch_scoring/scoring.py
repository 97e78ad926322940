"""Scores an array on a Dask cluster whose workers have never seen the library's file."""

import numpy as np


def score(client, model, rows, output):
    """One output of a loaded `model` for a Dask array of `rows`, as a Dask array.

    The model must take one input, and give one row of the output for each row of it.
    """

    def score_block(block, model):  # Nested, so that it is sent too: workers lack this file.
        return model(block)[output]

    sample = score_block(np.empty((0, *rows.shape[1:]), rows.dtype), model)
    # The model pickles with its library inside. Each worker gets it once, not once for each block.
    shared = client.scatter(model, broadcast=True, hash=False)
    rows = rows.rechunk(dict.fromkeys(range(1, rows.ndim), -1))
    return rows.map_blocks(
        score_block,
        shared,
        chunks=(rows.chunks[0], *((size,) for size in sample.shape[1:])),
        drop_axis=range(1, rows.ndim),
        new_axis=range(1, sample.ndim),
        meta=sample,
    )
