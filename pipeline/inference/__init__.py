"""Opens the model, and shares it among the cameras."""
