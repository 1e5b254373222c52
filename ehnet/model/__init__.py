"""EHNet in PyTorch. `presets` alone imports without torch."""
