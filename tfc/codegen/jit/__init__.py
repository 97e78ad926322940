"""Runs compiled functions in this process."""
