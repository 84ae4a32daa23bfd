"""Pydantic models of everything that crosses a boundary. No I/O."""
