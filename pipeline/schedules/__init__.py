"""Runs suites by the clock, and says when they need attention."""
