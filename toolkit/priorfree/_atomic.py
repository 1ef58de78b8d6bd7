"""Write files atomically."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

FilePath = str | os.PathLike[str]
_TEMPORARY_PREFIX = ".priorfree-"
# On Windows, from Python 3.12.4, mode 0o700 gives a directory an owner-only access list. A file in
# it inherits that list and keeps it when it is moved. `tempfile` always uses that mode.
_DIRECTORY_MODE = 0o777 if sys.platform == "win32" else 0o700


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path that replaces a file only if the `with` block succeeds.

    Parameters
    ----------
    path : path
        The file to write. If it exists it must be writable, and keeps its permissions and group. On
        Windows it gets the access list of a new file in its directory.

    Yields
    ------
    Path
        Where to write. It has the same name, in a temporary directory.
    """
    with replacing_all([path]) as (temporary_path,), translate_write_errors(path):
        yield temporary_path


@contextmanager
def replacing_all(paths: Sequence[FilePath]) -> Iterator[list[Path]]:
    """Yield a temporary path for each path. Either all of the files are replaced, or none is."""
    with ExitStack() as stack:
        sources = []
        for path in paths:
            check_writable(path)
            # In a separate directory the file keeps its suffix and default permissions.
            directory = Path(path).resolve().with_name(_TEMPORARY_PREFIX + os.urandom(8).hex())
            with translate_write_errors(path):
                directory.mkdir(_DIRECTORY_MODE)
            stack.callback(shutil.rmtree, directory, ignore_errors=True)
            sources.append(directory / Path(path).name)
        yield sources
        with ExitStack() as rollback:
            for path, source in zip(paths, sources, strict=True):
                with translate_write_errors(path):
                    _commit_file(
                        source, Path(path).resolve(), rollback, is_last=source == sources[-1]
                    )
            rollback.pop_all()


def check_writable(path: FilePath) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {path}: the directory {Path(path).parent} does not exist")
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it exists and is not a regular file")
    # Renaming over a file needs no permission from it, and root has access even to a read-only one.
    write_bits = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
    if target.exists() and not (target.stat().st_mode & write_bits and os.access(target, os.W_OK)):
        raise ValueError(f"cannot write {path}: it is read-only")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: its directory is read-only")


@contextmanager
def translate_write_errors(path: FilePath) -> Iterator[None]:
    """Make an error about a temporary file name its destination, `path`."""
    try:
        yield
    except OSError as error:
        if error.filename and _TEMPORARY_PREFIX not in str(error.filename):
            raise
        cause = error.__cause__ if str(error).startswith("cannot write") else error
        renamed = OSError(f"cannot write {path}: {getattr(cause, 'strerror', None) or cause}")
        renamed.errno = error.errno
        raise renamed from cause


def _commit_file(source: Path, target: Path, rollback: ExitStack, is_last: bool) -> None:
    if not target.exists():
        rollback.callback(target.unlink, missing_ok=True)
    else:
        _copy_metadata(source, target)
        if not is_last:
            # Keep a backup for the rollback, in case a later file cannot be replaced.
            backup = source.with_name("backup" if source.name != "backup" else "backup~")
            rollback.callback(lambda: backup.exists() and backup.replace(target))
            target.replace(backup)
    source.replace(target)


def _copy_metadata(source: Path, target: Path) -> None:
    """Copy the target's group, permissions and access lists, and as root its owner."""
    status = target.stat()
    if status.st_gid != source.stat().st_gid:
        try:
            os.chown(source, -1, status.st_gid)
        except PermissionError:
            raise OSError("it would lose its group, of which you are not a member") from None
    shutil.copystat(target, source)
    os.utime(source)
    if status.st_uid != source.stat().st_uid:
        with suppress(PermissionError):
            os.chown(source, status.st_uid, -1)
