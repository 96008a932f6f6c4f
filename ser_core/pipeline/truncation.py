"""Where a file ends, and whether it has lost that end. FFmpeg plays what is left of most formats without a word."""

import os
import re
from typing import BinaryIO

import av
from av.container import InputContainer

SLACK_BYTES = 1024  # some writers count their sizes a little wrongly
PLACEHOLDER_SIZE = 0x7F00_0000  # a recorder that streams states at least this
OGG_PAGE_BYTES, OGG_HEADER_BYTES = 2**16, 27
ID3_HEADER_BYTES = 10
MAX_CHUNKS = 1000  # before a WAV file's samples
# An MP3's first frame may be a header whose flags say that a count of frames and one of bytes follow.
XING_HEADER = re.compile(rb"\xff.{12,37}?(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)
# Their length is only guessed from the bit rate, or is that of the first of several files that were joined.
UNMEASURED_FORMATS = ("mp3", "aac", "ac3", "mpeg")


def ends_early(file: BinaryIO, size: int) -> bool:
    """By the size in bytes that a WAV, AIFF, Ogg or MP3 file states."""
    head = file.read(ID3_HEADER_BYTES)
    if head[:4] in (b"RIFF", b"FORM"):
        stated = int.from_bytes(head[4:8], "little" if head[:4] == b"RIFF" else "big")
        return size + SLACK_BYTES < stated < PLACEHOLDER_SIZE
    if head[:4] == b"OggS":
        file.seek(max(0, size - OGG_PAGE_BYTES))
        page = b"OggS" + file.read().rpartition(b"OggS")[2]
        if len(page) < OGG_HEADER_BYTES:
            return True
        segments = page[OGG_HEADER_BYTES - 1]
        return len(page) < OGG_HEADER_BYTES + segments + sum(page[OGG_HEADER_BYTES:][:segments])
    tag_bytes = 0
    if head[:3] == b"ID3":  # its size has seven bits in each byte
        tag_bytes = ID3_HEADER_BYTES + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:])))
    file.seek(tag_bytes)
    header = XING_HEADER.match(file.read(SLACK_BYTES))
    return bool(header and size + SLACK_BYTES < int.from_bytes(header[1], "big"))


def end_of_samples(file: BinaryIO, size: int) -> int:
    """Of a WAV file. FFmpeg would search whatever follows them for tags, eight bytes at a time."""
    head = file.read(12)
    if head[:4] + head[8:] != b"RIFFWAVE":
        return size
    for _ in range(MAX_CHUNKS):
        header = file.read(8)
        length = int.from_bytes(header[4:], "little")
        end = file.seek(length + length % 2, os.SEEK_CUR)
        if header[:4] == b"data":
            return end if length and end + SLACK_BYTES < size else size  # a recorder that was stopped states 0
    return min(end, size)


def stated_seconds(container: InputContainer) -> float:
    """The length of sound that the file promises, or 0 if it promises none."""
    stream = container.streams.audio[0]
    if container.format.name in UNMEASURED_FORMATS:
        return 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.streams.video or (container.start_time and container.start_time > av.time_base // 10):
        return 0
    return (container.duration or 0) / av.time_base
