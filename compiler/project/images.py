"""Say what an image file is. Its bytes decide, whatever it is called."""

import hashlib
import io
import warnings

from ...dsl.tree import Span
from .. import limits
from ..model.media import Image
from ..problems import Mistake, limit

# Those that nearly every vendor takes. Some cameras' JPEG files hold a second picture, and are called MPO.
_MEDIA_TYPES = {"PNG": "image/png", "JPEG": "image/jpeg", "MPO": "image/jpeg", "WEBP": "image/webp"}
_ORIENTATION = 0x0112


def described(name: str, path: str, data: bytes, span: Span) -> Image:
    """Describe an image, which messages call `path`. No pixel is decoded, so a huge one costs nothing."""
    import PIL.Image  # Most specs have no image.

    def mistake(flaw: str, fix: str, harm: str = "") -> Mistake:
        return Mistake("bad-image", f"{path} {flaw}", span, fix, harm)

    try:
        with warnings.catch_warnings(action="ignore"):
            image = PIL.Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP"))
            exif = PIL.Image.Exif()
            exif.load(image.info.get("exif", b""))
            turned = exif.get(_ORIENTATION, 1) not in (0, 1)
            image.verify()
    except PIL.Image.DecompressionBombError:
        raise mistake("has too many pixels", f"scale it down to {limits.IMAGE_SIDE:,} a side") from None
    except PIL.UnidentifiedImageError:
        raise mistake("is no PNG, JPEG or WebP image", "save it as one of those") from None
    except Exception:  # Each format has its own errors.
        raise mistake("is damaged", "copy or save it again") from None
    limit(f"pixels along a side of {path}", max(image.size), limits.IMAGE_SIDE, span)
    media_type = _MEDIA_TYPES[image.format or ""]
    # A JPEG picture ends in this mark. So does the thumbnail that may come before it.
    if media_type == "image/jpeg" and data.rfind(b"\xff\xd9") < _scan_start(data):
        raise mistake("is cut short", "copy or save it again")
    if image.format != "MPO" and getattr(image, "is_animated", False):
        raise mistake("is animated", "save one frame of it", "A model would see only one frame.")
    if turned:
        fix = "save it upright, as `mogrify -auto-orient FILE` does"
        raise mistake("is stored on its side, or mirrored", fix, "Only some models would turn it upright.")
    return Image(hashlib.sha256(data).hexdigest(), media_type, *image.size, name, data)


def _scan_start(data: bytes) -> int:
    """Find where the picture's own data begins: after the segments that each give their length."""
    position = 2
    while data[position : position + 1] == b"\xff" and data[position + 1 : position + 2] != b"\xda":
        position += 2 + int.from_bytes(data[position + 2 : position + 4])
    return position
