"""How long people stay in a zone, and how long someone who joins it will wait."""

from pipeline.analysis.waiting.zone_waits import Waits, ZoneWaits

__all__ = ["Waits", "ZoneWaits"]
