"""WAV."""

import io
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bgpipe.files.measurement import Measurement, Selection

_DEFAULT_RATE = 44_100
_TYPES = {"PCM_24": "int32", "PCM_32": "int32", "FLOAT": "float32", "DOUBLE": "float64"}
_HEADER = 512  # bytes
_STREAMED = 0x7FFF0000  # bytes; a program that cannot know the length declares at least so many


def read(path: Path, selection: Selection) -> Measurement:
    """Read a sound, with its channels along the last axis."""
    import soundfile

    selection.admit([path.stat().st_size // 8])  # a lower bound, to refuse a huge file unread
    contents = path.read_bytes()
    # Some programs that write to a pipe declare no length at all.
    header = contents[:_HEADER].replace(b"data\0\0\0\0", b"data\xff\xff\xff\xff", 1)
    with soundfile.SoundFile(io.BytesIO(header + contents[_HEADER:])) as file:
        selection.admit([file.frames, file.channels])
        # libsndfile only logs a length that is wrong, and reads what there is.
        declared = re.search(r"^data : (\d+) \(should be", file.extra_info, re.MULTILINE)
        if declared and int(declared[1]) < _STREAMED:
            raise ValueError("it is cut short")
        samples, rate = file.read(file.frames, _TYPES.get(file.subtype, "int16")), file.samplerate
        if file.subtype == "PCM_U8":
            samples = (samples // 256 + 128).astype(np.uint8)
    time, axes = np.arange(len(samples)) / rate, "QC" if samples.ndim == 2 else ""
    return Measurement(samples, "wav", axes, time=time, extras={"rate": rate})


def write(path: Path, values: NDArray, like: Measurement) -> None:
    """Write a sound, at the input's rate if it had one."""
    from scipy.io import wavfile

    samples = values.T if like.channel_axis == 0 else values
    wavfile.write(path, like.extras.get("rate", _DEFAULT_RATE), samples.squeeze())
