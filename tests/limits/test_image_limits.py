"""The type table of an image in the inspector, at each limit and one past it."""

import struct

from harness import rookscope

SIZE, NAME = 64 << 20, 4096


def unsigned_byte(name_length):
    return struct.pack(f"<I{name_length}sIQIB", name_length, b"u" * name_length, 0, 1, 1, 0)


def exported(folder, types, status):
    """An image whose root is the byte 7, of the first of these types."""
    body = struct.pack("<QII", 7, 0, len(types)) + b"".join(types) + struct.pack("<Q", 24)
    (folder / "image").write_bytes(struct.pack("<6sHQ", b"ROOK\x89\n", 1, 16 + len(body)) + body)
    done = rookscope("export", folder / "image", "root", status=status)
    (folder / "image").unlink()
    return done.stdout + done.stderr


def test_size_of_the_table(tmp_path):
    def types(size):
        longest = unsigned_byte(NAME)
        count, rest = divmod(size - 8 - len(unsigned_byte(0)), len(longest))
        return [unsigned_byte(rest), *[longest] * count]

    assert exported(tmp_path, types(SIZE), 0) == "7\n"
    assert f"more than {SIZE >> 20} MiB" in exported(tmp_path, types(SIZE + 1), 2)


def test_a_name_in_the_table(tmp_path):
    assert exported(tmp_path, [unsigned_byte(NAME)], 0) == "7\n"
    assert "a name is too long" in exported(tmp_path, [unsigned_byte(NAME + 1)], 2)
