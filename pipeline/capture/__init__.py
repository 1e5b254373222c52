"""Decodes each camera in a supervised process of its own.

`CaptureProcess` starts that process and receives its frames. Inside it, `LiveReader` or
`FileReader` decodes the source, and `FrameWriter` passes each picture back through shared memory.
A folder of a recorder's segments is put in order by `Folder`, and read one file after another.
"""
