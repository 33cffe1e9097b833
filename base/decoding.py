"""Turn the bytes of a user's file into text."""


def decoded(content: bytes) -> str | None:
    """Decode UTF-8, with plain line ends, or return None. UTF-16 may decode too, but with NUL characters."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n").replace("\r", "\n")
