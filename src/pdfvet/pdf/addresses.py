"""Where a link or a file specification leads, as readers resolve it."""

import re
from urllib.parse import unquote

from pdfvet import urls

_SCHEME = re.compile(r"[^/:]++:")
_SHARE = re.compile(
    r"""["\s]*+(?:file:(?://localhost)?(?:[\\/]{4,}|[\\/]{2}|(?<=localhost)[\\/]{3})|(?:smb|cifs|afp|nfs|davs?)://)?"""
    r"(?:[\\/]++(?:\?\??|\.)[\\/](?:globalroot[\\/](?:\?\?|device)[\\/])?(?:unc|mup)[\\/]|(?<=[\\/])|[\\/]{2,})"
    r"([^\\/]++)",
    re.IGNORECASE,
)
_SLASHED_SHARE = re.compile(r"\s*+file:/++(?=\\\\)|\s*+file://localhost/(?![\\/])", re.IGNORECASE)
# ISO 32000-2, 7.11.2.1. A short name could as well be a folder on Unix, or a drive.
_SERVER_FIRST = re.compile(
    r"/(?:[^\W_][\w-]*+(?:\.[\w-]++)*?\.(?:[^\W\d_]{2,}+|xn--[\w-]++)\.?|\d++(?:\.\d++){3}|\d{8,}+|0x[\da-f]{7,8})"
    r"(?:@\w++)*+[\\/].",
    re.IGNORECASE,
)


def resolve(uri: str, base: str) -> list[str]:
    """Return each address that a reader opens for a link under the catalog's /Base, which may be empty.

    A browser's rules come first. PDFium and MuPDF just join the two, and Poppler puts a slash between them.
    """
    if not base or _SCHEME.match(uri):
        return [uri]
    slash = "" if base.endswith(("/", "?")) else "/"
    joined = [urls.resolve(base, uri), base + uri, base + slash + uri.removeprefix("/")]
    if uri.startswith("\\") or uri[:4].lower() == "www.":  # some take these to be whole
        joined.append(uri)
    return list(dict.fromkeys(filter(None, joined)))


def share_host(target: str, *, is_file_name: bool = False) -> str | None:
    """Return the server in a network path or a file URL. Windows signs in to it with the user's credentials."""
    path = unquote(target)
    if prefix := _SLASHED_SHARE.match(path):
        path = path[prefix.end() :]
    elif is_file_name and _SERVER_FIRST.match(path):
        path = f"/{path}"
    share = _SHARE.match(path)
    server = share[1].rpartition("@")[2] if share and "://" in path[:7] and path[:4].lower() != "file" else None
    host = urls.normal_host(server or share[1].partition("@")[0]) if share else ""
    return host if host not in ("", "localhost", "?") and not host.endswith((":", "|")) else None
