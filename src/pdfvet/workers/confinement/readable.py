"""The files that a confined worker can still read. Models and rules are not among them: they are loaded by then."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pdfvet

_PACKAGE_FOLDERS = ("site-packages", "dist-packages", "lib-dynload")
_SYSTEM = (
    # Shared libraries
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64", "/etc/ld.so.cache"),
    *("/nix/store", "/gnu/store"),
    # Where PDFium looks for fonts that a PDF does not embed
    *("/usr/share/fonts", "/usr/local/share/fonts", "/usr/share/X11/fonts"),
    # What libraries consult as they load
    *("/proc/cpuinfo", "/sys/devices/system/cpu", "/dev/null", "/dev/urandom", "/etc/mime.types"),
)


def python_code() -> tuple[list[str], list[str]]:
    """Return what holds installed Python code, and the folders that must be listed to find some of it.

    The current folder, a script's and PYTHONPATH's are on `sys.path` too, but hold the user's own files. Of those,
    only the packages that pip has installed into them count.
    """
    standard_library = Path(os.__file__).resolve().parent
    code, listed = [standard_library, Path(pdfvet.__file__).resolve().parent], []
    for entry in sys.path:
        folder = Path(entry).resolve()
        if folder.name in _PACKAGE_FOLDERS or folder.is_file():  # a file is a zip of modules
            code += [folder, *_links_in(folder)]
        elif folder != standard_library and (packages := _installed_in(folder)):
            code += packages
            listed.append(str(folder))
    return list(map(str, code)), listed


def system_files(library_path: str) -> list[str]:
    """Return shared libraries, fonts and facts about the processor. `library_path` is as LD_LIBRARY_PATH."""
    own = [Path(os.path.expanduser("~")).resolve()]  # noqa: PTH111  # Path.home raises for a user without a name
    with suppress(OSError):
        own.append(Path.cwd())
    folders = (Path(folder).resolve() for folder in (f"{sys.base_prefix}/lib", *library_path.split(":")) if folder)
    return [*_SYSTEM, *(str(folder) for folder in folders if not any(each.is_relative_to(folder) for each in own))]


def _links_in(folder: Path) -> list[Path]:
    """Landlock looks at where a link leads, and some package managers install links."""
    try:
        with os.scandir(folder) as entries:
            return [Path(entry).resolve() for entry in entries if entry.is_symlink()]
    except OSError:
        return []


def _installed_in(folder: Path) -> list[Path]:
    names = set()
    with suppress(OSError):
        for name in os.listdir(folder):  # noqa: PTH208  # it may hold a million samples
            if name.endswith(".dist-info") and (record := folder / name / "RECORD").is_file():
                lines = record.read_text(encoding="utf-8", errors="replace").splitlines()
                names |= {line.partition(",")[0].partition("/")[0] for line in lines}
    return [folder / name for name in names - {"", ".", "..", "__pycache__"}]
