"""Labelled pictures, and the training crops made from them."""
