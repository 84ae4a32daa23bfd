"""Evaluate LLM applications."""

from .workers.tools.decorator import tool

__all__ = ["tool"]
