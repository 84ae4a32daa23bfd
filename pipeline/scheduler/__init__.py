"""Drives a run until nothing is missing."""
