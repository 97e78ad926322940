"""Creating, reshaping and indexing tensors."""

__all__: list[str] = []
