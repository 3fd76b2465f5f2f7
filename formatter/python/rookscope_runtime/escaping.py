"""Makes text from a program or a layout safe to show on a terminal."""

from __future__ import annotations

ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def escape(character: str) -> str:
    code = ord(character)
    if character in ESCAPES:
        return ESCAPES[character]
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        # The second range is how a byte that is not UTF-8 was decoded.
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\u{{{code:x}}}"


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else escape(each) for each in text)


def quoted(text: str, quote: str = '"') -> str:
    return quote + printable(text.replace("\\", "\\\\").replace(quote, "\\" + quote)) + quote
