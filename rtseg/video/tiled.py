"""A HEIC or AVIF picture stored as tiles, as phones write them. PyAV gives the tiles, but not where they go."""

from pathlib import Path

import av
import numpy as np
from av.video.reformatter import Colorspace
from PIL import Image, ImageOps

from rtseg.video import hdr
from rtseg.video.display import check_size


def read_tiled(path: Path) -> av.VideoFrame:
    """The whole picture, upright. Raises `ValueError` if it cannot be decoded."""
    import pillow_heif  # only here, because it loads 26 MB of libraries

    pillow_heif.register_heif_opener()
    try:
        with Image.open(path) as image:
            check_size(str(path), *image.size)
            transfer = image.info.get("nclx_profile", {}).get("transfer_characteristics")
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, EOFError, RuntimeError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(error) from error
    picture = av.VideoFrame.from_ndarray(pixels, "rgb24")
    if transfer in hdr.TRANSFERS:
        picture.color_trc, picture.colorspace = transfer, Colorspace.BT2020
    return picture
