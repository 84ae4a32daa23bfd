"""Turns a promptfoo configuration into a suite with the same meaning."""
