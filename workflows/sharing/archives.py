"""The ZIP file that holds a pack. It may be a stranger's, so all of it is measured before it is read.

It has no compression, whose output would differ between builds of zlib and could hide a bomb.
"""

import io
import re
import struct
import unicodedata
import zipfile

from ...base.errors import AuditError
from ...base.words import printable
from ...compiler import limits

MANIFEST = "pack.json"
# Windows takes these names for devices, whatever their ending.
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\..*)?")
NOTICES = [
    stem + ending
    for stem in ("LICENSE", "LICENCE", "COPYING", "NOTICE", "CITATION")
    for ending in ("", ".txt", ".md", ".cff", ".bib")
]
NOTICE_BYTES, MANIFEST_BYTES = 1_000_000, 4_000_000
MOST_FILES = limits.FILES + limits.IMAGES + len(NOTICES) + 1
MOST_BYTES = 2 * limits.DATA_BYTES + limits.ALL_IMAGE_BYTES + len(NOTICES) * NOTICE_BYTES + 2 * MANIFEST_BYTES

# The last record of a ZIP file: its signature, how many entries there are, and the size of their list.
_END = struct.Struct("<4s6xHL6x")


def zipped(entries: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in entries.items():
            # With the default date of 1980, and as a plain Unix file whichever system writes it.
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 3, 0o100644 << 16
            archive.writestr(info, content)
    return buffer.getvalue()


def unzipped(label: str, content: bytes) -> dict[str, bytes]:
    signature, count, listing = _END.unpack(content[-_END.size :].rjust(_END.size))
    if signature != b"PK\5\6" or not content.startswith(b"PK\3\4"):
        raise malformed(label, "it is cut short, or no ZIP file")
    # ZIP64 keeps the true count in a record of its own, and marks that just before the last one.
    is_zip64 = content[-42:-38] == b"PK\6\7"
    # Before the list is parsed, which for millions of entries would take long.
    if count > MOST_FILES or listing > MANIFEST_BYTES or is_zip64:
        raise malformed(label, f"it has more than the limit of {MOST_FILES} files")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            infos = archive.infolist()
            if problem := unportable([info.orig_filename for info in infos]):
                raise malformed(label, problem)
            if any(info.compress_type != zipfile.ZIP_STORED for info in infos):
                raise changed(label, "it has been zipped again")
            if sum(max(info.file_size, info.compress_size) for info in infos) > len(content):
                raise malformed(label, "its files overlap")
            return {info.filename: archive.read(info) for info in infos}
    except (zipfile.BadZipFile, EOFError, OverflowError, RuntimeError, ValueError) as error:
        raise changed(label, f"it is damaged ({error})") from None


def unportable(names: list[str]) -> str | None:
    """Say why these files could not each be written to its own place in one folder, on every system."""
    seen: set[str] = set()
    for name in names:
        parts = name.split("/")
        if (
            not name.isprintable()
            or len(name) > 1000
            or set(name) & set('\\:<>"|?*')
            or any(part[:1] in "." or part[-1] in ". " or _DEVICE.fullmatch(part) for part in parts)
        ):
            return f"`{name[:100]}` is no file name that every system takes"
        if (folded := unicodedata.normalize("NFC", name).casefold()) in seen:
            return f"two files would be called `{name}`"
        seen.add(folded)
    return None


def limit_size(label: str, size: int) -> None:
    if size > MOST_BYTES:
        raise malformed(label, f"it is over the limit of {MOST_BYTES:,} bytes")


def malformed(label: str, reason: str) -> AuditError:
    return AuditError(printable(f"{label} is not a valid pack: {reason}"), "`audit pack SPEC` makes one.")


def changed(label: str, reason: str) -> AuditError:
    message = f"{label} has been changed since it was packed: {reason}"
    return AuditError(printable(message), "Fetch it again from where it was published.")
