"""Searches on a Dask cluster. Imported only when a client is given."""

from .batches import in_batches
from .search import finish_on_cluster

__all__ = ["finish_on_cluster", "in_batches"]
