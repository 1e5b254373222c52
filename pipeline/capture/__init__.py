"""Decoding, in a supervised process for each camera."""
