"""Pure functions that name their method."""
