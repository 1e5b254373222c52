"""Pictures for people to look at: drawing, privacy, overlays, the live view and clips."""
