"""crowdwatch as a library: count the people in a video, or run a whole site.

>>> import pipeline
>>> for frame in pipeline.count_video("clip.mp4", fps=5):
...     print(frame.pts, frame.count)
>>> pipeline.run("cameras.yaml", on_count=print, on_alert=print, duration=60)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.library import *  # noqa: F403
else:
    # The library is imported on first use, because every capture process and `crowdwatch --help`
    # import this package too, and must start quickly.
    def __getattr__(name: str) -> Any:
        if name == "__all__" or (not name.startswith("_") and name in __dir__()):
            return getattr(import_module("pipeline.library"), name)
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return import_module("pipeline.library").__all__
