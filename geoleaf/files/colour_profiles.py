"""A decoded picture's colours in sRGB, which is what every model is trained on and given."""

import contextlib
import io

from PIL import Image, ImageCms


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a picture to sRGB. Phones save Display P3, whose greens would look dull to a model."""
    if image.mode != "RGB":
        image = image.convert("RGB")
    with contextlib.suppress(ImageCms.PyCMSError, OSError):  # viewers also ignore a damaged profile
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile)) if profile else None
        if source and "srgb" not in ImageCms.getProfileDescription(source).lower():
            return ImageCms.profileToProfile(image, source, ImageCms.createProfile("sRGB")) or image
    return image
