"""Finds the videos in a folder, or those that a pattern with * matches."""

import glob
from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".asf", ".3gp"}
VIDEO_SUFFIXES |= {".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".ps", ".dav", ".ogv", ".mxf", ".y4m"}
VIDEO_SUFFIXES |= {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}


def base_folder(pattern: str) -> Path:
    """Returns the folders before the first *."""
    return Path(*takewhile(lambda part: "*" not in part, Path(pattern).parts))


def find_videos(pattern: str) -> Iterator[Path]:
    """Yields them in no particular order, also from subfolders, and without hidden ones."""
    # Only * is special, since recorders put brackets in their names.
    for match in glob.iglob(glob.escape(pattern).replace("[*]", "*")):
        below = glob.iglob(f"{glob.escape(match)}/**/*", recursive=True)
        for path in map(Path, chain([match], below)):
            if path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir():
                yield path
