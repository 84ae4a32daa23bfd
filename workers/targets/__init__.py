"""The things under test."""
