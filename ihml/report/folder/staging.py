"""The output folder. A report is built aside and moved in, over nothing but ihml's own unchanged files."""

import contextlib
import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from ihml.core.errors import IhmlError, quoted
from ihml.report.folder.manifest import MANIFEST, is_unchanged, read_manifest

WORK = ".ihml-build"  # inside the folder, so that moving in never crosses file systems
ALWAYS_WRITTEN = ("index.html", "report.html", "report.yml")


@contextlib.contextmanager
def staging(out: Path) -> Iterator[Path]:
    """An empty folder to build in. Its files move into ``out`` if the block ends without an error."""
    if out.exists() and not out.is_dir():
        raise IhmlError(f"{out} is a file. Name a folder for the report.")
    work = out / WORK
    created = [folder for folder in (out, *out.parents) if not folder.exists()]
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise IhmlError(f"Another build is writing to {out}. Wait for it, or use another folder.") from None
    try:
        for leftover in filter(Path.is_dir, work.iterdir()):  # of a build that was killed
            shutil.rmtree(leftover)
        earlier = read_manifest(out)["outputs"] if (out / MANIFEST).exists() else {}
        replaceable(out, [*ALWAYS_WRITTEN, *(name for name in earlier if not name.startswith("inputs/"))])
        (work / "new").mkdir()
        yield work / "new"
        move_in(work, out)
    finally:
        shutil.rmtree(work, ignore_errors=True)
        lock.release()
        remove_if_empty([work, *created])


def replace_file(file: Path, content: bytes) -> None:
    """Write the file aside and move it in, so that a failure leaves the earlier one whole."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=WORK, dir=file.parent) as work:
            Path(work, file.name).write_bytes(content)
            if file.exists():
                shutil.copymode(file, Path(work, file.name))
            os.replace(Path(work, file.name), file)
    except OSError as error:
        raise IhmlError(f"Cannot write {file}: {error.strerror or error}.") from error


def replaceable(out: Path, names: Iterable[str]) -> list[str]:
    """The earlier report's unchanged files. Refuses if anything else stands where ``names`` will go."""
    earlier = read_manifest(out)["outputs"] if (out / MANIFEST).exists() else {}
    ours = {name for name, recorded in earlier.items() if is_unchanged(out, name, recorded)}
    blocked = {name for name in names if name not in ours and os.path.lexists(out / name)}
    folders = {parent for name in names for parent in Path(name).parents[:-1]}
    blocked |= {str(folder) for folder in folders if (out / folder).is_symlink() or (out / folder).is_file()}
    if blocked:
        edited = sorted(blocked & earlier.keys())
        why = "edited since the last build" if edited else "not written by ihml"
        raise IhmlError(
            f"The report would overwrite {quoted(edited or sorted(blocked))} in {out}, {why}. "
            "Move that away, or use another folder."
        )
    return sorted(ours)


def keep_given(inputs: Iterable[Path], out: Path, staged: Path) -> None:
    """Files of the earlier report that this build was given as inputs become part of the new one."""
    given = [file for file in inputs if file.exists()]
    for name in replaceable(out, ()):
        places = [out / name, *(out / folder for folder in Path(name).parents[:-1])]
        if not any(place.samefile(file) for place in places for file in given):
            continue
        if (staged / name).exists() and not filecmp.cmp(out / name, staged / name, shallow=False):
            raise IhmlError(f"The report would overwrite its own input, {out / name}. Use another folder.")
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(out / name, staged / name)


def move_in(work: Path, out: Path) -> None:
    """Swap the files by renaming, and undo it if that stops midway.

    The manifests swap between the old files and the new, so even after a kill the one in place
    accounts for the files that are there.
    """
    names = list(read_manifest(work / "new")["outputs"])
    old = replaceable(out, names)
    moves = [(out / name, work / "old" / name) for name in [*old, MANIFEST] if (out / name).exists()]
    moves += [(work / "new" / name, out / name) for name in [MANIFEST, *names]]
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            os.replace(source, target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                os.replace(target, source)
        raise
    finally:
        folders = {out / parent for name in [*old, *names] for parent in Path(name).parents[:-1]}
        remove_if_empty(sorted(folders, reverse=True))


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with contextlib.suppress(OSError):
            folder.rmdir()
