"""Part of the leak scan: find whatever a picture or a video holds besides its pixels."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

_PNG_CHUNKS = {b"IHDR", b"IDAT", b"IEND"}
_JFIF = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00"
_JPEG_TABLES, _JPEG_SCAN = {0xC0, 0xC4, 0xDB}, 0xDA
_MP4_BOXES = {
    b"": b"ftyp free moov mdat",
    b"moov": b"mvhd trak udta",
    b"trak": b"tkhd edts mdia",
    b"mdia": b"mdhd hdlr minf",
    b"minf": b"vmhd dinf stbl",
    b"stbl": b"stsd stts stss ctts stsc stsz stco",
}
"""The boxes that each box of an MP4 file may hold."""
_EMPTY = {b"free": 0, b"udta": 53}
"""The boxes that could hold anything, each with the size that it has when it holds nothing."""
_SLICES = {1, 5}
"""The types of the H.264 units that hold pixels."""


def has_metadata(path: Path) -> bool:
    """Return whether a PNG or a JPEG has anything besides its header and its pixels, or any bytes after its end."""
    data = path.read_bytes()
    return _jpeg_has_metadata(data) if path.suffix == ".jpg" else _png_has_metadata(data)


def _png_has_metadata(data: bytes) -> bool:
    start, kind = len(b"\x89PNG\r\n\x1a\n"), b""
    while start < len(data) and kind != b"IEND":
        length, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        if kind not in _PNG_CHUNKS or (kind == b"IEND" and length):
            return True
        start += 12 + length
    return kind != b"IEND" or start != len(data)


def _jpeg_has_metadata(data: bytes) -> bool:
    start = 20  # the end of a JFIF header that has no thumbnail
    while start + 1 < len(data) and data[start + 1] in _JPEG_TABLES:
        start += 2 + int.from_bytes(data[start + 2 : start + 4])
    # Within the pixels, every byte of 255 is followed by a zero. Anything else begins another segment.
    pixels = data[start + 2 :].replace(b"\xff\x00", b"")
    is_plain = data.startswith(_JFIF) and data[start : start + 2] == bytes([0xFF, _JPEG_SCAN])
    return not (is_plain and pixels.endswith(b"\xff\xd9") and pixels.count(b"\xff") == 1)


def beyond_frames(path: Path, count: int, fps: int) -> str | None:
    """Say what an MP4 file holds besides this number of evenly timed frames. Return None if it holds nothing else."""
    import av

    boxes = list(_boxes(path.read_bytes()))
    for parent, kind, size in boxes:
        if kind not in _MP4_BOXES[parent].split() or size > _EMPTY.get(kind, size):
            return f"a box {kind.decode('latin-1')!r}"
    try:
        with av.open(str(path)) as file:
            if [stream.type for stream in file.streams] != ["video"]:
                return "another stream"
            packets = [packet for packet in file.demux() if packet.size]
            times = sorted(packet.pts * packet.time_base * fps for packet in packets)  # type: ignore[operator]
    except av.FFmpegError:
        return "damage"
    if len(times) != count or any(later - earlier != 1 for earlier, later in pairwise(times)):
        return "other frames or times than it should"
    if sum(size for _, kind, size in boxes if kind == b"mdat") != sum(packet.size for packet in packets):
        return "bytes between its frames"
    return "data in a frame" if any(set(_unit_types(bytes(packet))) - _SLICES for packet in packets) else None


def _boxes(data: bytes, parent: bytes = b"") -> Iterator[tuple[bytes, bytes, int]]:
    """Yield the parent, the kind and the size of the contents of each box. Stray bytes count as a box `????`."""
    while data:
        size, kind = int.from_bytes(data[:4]), data[4:8]
        if not 8 <= size <= len(data):
            yield parent, b"????", len(data)
            return
        yield parent, kind, size - 8
        if kind in _MP4_BOXES:
            yield from _boxes(data[8:size], kind)
        data = data[size:]


def _unit_types(packet: bytes) -> Iterator[int]:
    start = 0
    while start + 4 < len(packet):
        yield packet[start + 4] & 0x1F
        start += 4 + int.from_bytes(packet[start : start + 4])
