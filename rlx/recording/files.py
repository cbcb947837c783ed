"""Writing a file so that a crash or a full disk leaves its old data or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(file: Path) -> Iterator[BinaryIO]:
    """A stream whose content takes the file's place once the block has ended without an error."""
    temporary = file.with_name(f".{file.name}.partial")
    try:
        with temporary.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(file)
    except OSError as error:
        temporary.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(file)) from error
    except Exception:
        temporary.unlink(missing_ok=True)
        raise


def write_atomically(file: Path, data: bytes) -> None:
    with replacing(file) as stream:
        stream.write(data)
