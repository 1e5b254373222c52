"""Fitting a network, and measuring it."""
