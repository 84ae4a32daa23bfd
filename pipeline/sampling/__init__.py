"""Production logs to a masked, weighted dataset."""
