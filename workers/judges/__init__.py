"""Scorers that ask a model, and the cascade they share."""
