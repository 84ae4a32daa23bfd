"""A second process that makes a run's SDK calls.

Importing an SDK takes longer than a small run, and using it is half of a call's CPU. Both fit on another core.
"""
