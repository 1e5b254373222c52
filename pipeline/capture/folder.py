"""Reading a folder of a recorder's segments as one long recording."""

import math
from bisect import bisect_right

from pipeline.capture.frame_writer import FrameWriter
from pipeline.capture.opening import open_video
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.capture.recorded import FileReader, Playback
from pipeline.capture.segments import Folder, Segment

NAME_PRECISION_S = 2
"""Names give whole seconds, so a shorter gap or overlap than this may not be one at all."""
MAX_OVERLAPPING = 3


def read_folder(writer: FrameWriter) -> SourceEnded:
    """A segment that cannot be read is named, and leaves a gap."""
    with writer.waiting():
        folder = Folder(writer.config, writer.send)
        segments = [each for each in folder.segments() if not folder.is_left_out(each.path)]
        writer.duration_s = folder.end_s(segments)
        if after := writer.config.after:
            segments = segments[_resume_at(folder, segments, after.pts) :]
    playback = Playback(writer, folder.origin)
    timeline, read_to_s = playback.timeline, -math.inf
    for offset_s, path in segments:
        with folder.opening(path) as config, open_video(config) as stream:
            reader, end_s = FileReader(playback, stream, config), timeline.end_s
            if timeline.index >= 0 and offset_s - end_s > NAME_PRECISION_S:
                gap = f"there is no video for {offset_s - end_s:.0f} s before {folder.name(path)}"
                playback.gap = SourceDown(gap)
            if reason := reader.read(offset_s).reason:
                folder.complain(path, reason)
            elif _is_mostly_repeated(offset_s, timeline.pts, read_to_s):
                folder.complain(path, "most of it is left out, since other segments cover its time")
            read_to_s = max(read_to_s, timeline.pts)
    if timeline.index < 0:
        return SourceEnded("none of its segments can be read", failed=True)
    return SourceEnded()


def _is_mostly_repeated(start_s: float, end_s: float, read_to_s: float) -> bool:
    return read_to_s >= end_s or read_to_s - start_s > max(NAME_PRECISION_S, (end_s - start_s) / 2)


def _resume_at(folder: Folder, segments: list[Segment], pts: float) -> int:
    """Returns the index of the first segment that holds this time. Later ones may overlap it."""
    index = max(0, bisect_right(segments, pts, key=lambda segment: segment.offset_s) - 1)
    for earlier in reversed(range(max(0, index - MAX_OVERLAPPING), index)):
        if folder.end_s([segments[earlier]]) > pts:
            index = earlier
    return index
