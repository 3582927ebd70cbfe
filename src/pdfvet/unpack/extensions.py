"""What a file's name says that it is."""

import re

_EXTENSIONS = {
    "program": "exe com scr pif cpl dll sys ocx msi msp mst msix msixbundle appx appxbundle xll wll jar apk app pkg "
    "gadget chm msc",
    "script": "bat cmd vbs vbe vb js jse wsf wsh wsc ws sct ps1 psm1 hta sh bash zsh command scpt applescript reg inf "
    "pyw diagcab",
    "shortcut": "lnk url scf desktop settingcontent-ms library-ms search-ms searchconnector-ms appref-ms application "
    "appinstaller iqy slk rdp jnlp website",
    "disk-image": "iso img vhd vhdx vmdk dmg udf",
    "active-document": "one onepkg",
    "macro": "docm dotm xlsm xltm xlam xla pptm potm ppsm ppam sldm",
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
ARCHIVES = frozenset(
    "zip zipx rar 7z gz tgz cab ace arj arc lzh lha xz z uue tar bz2 lz lz4 lzma zst cpio wim alz egg sit "  # noqa: SIM905
    "sitx pea zpaq".split()
)
# What a viewer opens and nothing runs.
DOCUMENTS = frozenset(
    "pdf txt text md rtf doc docx dot dotx xls xlsx ppt pptx pps ppsx odt ods odp csv tsv xml json htm html xhtml tex "  # noqa: SIM905
    "dtx bib sty cls log dvi ps eps djvu epub fdf xfdf png jpg jpeg gif tif tiff bmp svg webp mp3 wav ogg m4a aif "
    "aiff au wma mp4 m4v mov avi mpg mpeg mkv wmv webm ogv flv dwg dxf zip".split()
)
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def extension(name: str) -> str:
    """Return the extension as Windows sees it: it drops trailing dots and spaces, and stops at a NUL."""
    base = re.split(r"[\\/]", _DIRECTION_MARKS.sub("", name.partition("\0")[0]))[-1]
    base = base.removesuffix("::$DATA").rstrip(". \t\r\n\"'")
    return base.rpartition(".")[2].lower() if "." in base else ""


def called_pdf(name: str) -> bool:
    return name.rstrip(" .").lower().endswith(".pdf")


def kind_by_name(name: str) -> str | None:
    """Return the harmful kind that a name makes a file, if any."""
    return _KINDS.get(extension(name))
