"""The OME-XML in a TIFF: its calibration, and the same text for restored pixels."""

from math import prod
from xml.etree import ElementTree

import numpy as np

# ImageJ writes the µ as an escape.
MICRONS = dict.fromkeys(("µm", "μm", "\\u00B5m", "um", "micron", "microns"), 1.0)
MICRONS |= {"nm": 1e-3, "mm": 1e3, "cm": 1e4}
_TYPES = {"float32": "float", "float64": "double"}


def spacing(xml: str, image: int) -> dict[str, float]:
    """Return an image's pixel size in µm, along each axis that states one."""
    stated = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")[image].attrib
    units = {axis: MICRONS.get(stated.get(f"PhysicalSize{axis}Unit", "µm")) for axis in "ZYX"}
    sizes = {axis: float(stated.get(f"PhysicalSize{axis}", 0)) for axis in units}
    return {axis: sizes[axis] * unit for axis, unit in units.items() if unit and sizes[axis] > 0}


def rewritten(xml: str, kept: list[int], dtype: np.dtype, pages: list[int]) -> str:
    """Return the text for a file that holds these images in turn, on pages of this shape in all."""
    root = ElementTree.fromstring(xml)
    space, each = root.tag.removesuffix("OME"), prod(pages) // len(kept)
    root.attrib.pop("UUID", None)  # it names the original file
    for index, image in enumerate(root.findall(f"{space}Image")):
        if index not in kept:
            root.remove(image)
            continue
        (pixels,) = image.findall(f"{space}Pixels")
        if pixels.get("Type") != (name := _TYPES.get(dtype.name, dtype.name)):
            pixels.attrib.pop("SignificantBits", None)
        pixels.attrib |= {"Type": name} | dict.fromkeys({"BigEndian"} & {*pixels.attrib}, "false")
        for old in pixels.findall(f"{space}TiffData"):
            pixels.remove(old)
        where = {"IFD": str(each * kept.index(index)), "PlaneCount": str(each)}
        after = len(pixels.findall(f"{space}Channel"))
        pixels.insert(after, ElementTree.Element(f"{space}TiffData", where))
    ElementTree.register_namespace("", space.strip("{}"))
    return '<?xml version="1.0" encoding="UTF-8"?>' + ElementTree.tostring(root).decode()
