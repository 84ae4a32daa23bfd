"""Reads a suite file into something that can run anywhere."""
