"""The tools that an agent calls: declared, traced, recorded and replayed."""
