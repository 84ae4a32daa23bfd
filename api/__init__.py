"""Evaluate LLM applications."""
