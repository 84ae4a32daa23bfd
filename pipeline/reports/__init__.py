"""Shows a summary. Computes nothing."""
