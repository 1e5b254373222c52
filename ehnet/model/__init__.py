"""EHNet in PyTorch."""
