"""Recorded history in forms that people read."""
