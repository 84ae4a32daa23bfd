"""Turns stored results into pass rates, comparisons and a verdict."""
