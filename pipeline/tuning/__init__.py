"""Stills that a site has labelled, a model's error on them, and fine-tuning on them."""
