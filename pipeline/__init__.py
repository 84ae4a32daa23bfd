"""Everything about a whole run."""
