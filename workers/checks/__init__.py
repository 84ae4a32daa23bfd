"""Scorers that call no model."""
