"""Shares the engine among cameras."""
