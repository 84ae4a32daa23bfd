"""Decides when a call may start."""
