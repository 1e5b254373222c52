"""Follows people from frame to frame, also while they are hidden for a few seconds."""

from pipeline.analysis.tracking.sightings import Sightings
from pipeline.analysis.tracking.tracker import Tracker
from pipeline.analysis.tracking.tracks import Tracks
from pipeline.analysis.tracking.upright import Upright

__all__ = ["Sightings", "Tracker", "Tracks", "Upright"]
