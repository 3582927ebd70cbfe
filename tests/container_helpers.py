"""Inert PDFs, and the mail and archives to wrap them in."""

import io
import struct
import tarfile
import zipfile
import zlib
from email.message import EmailMessage

import pikepdf
import py7zr
import pyzipper
import rars


def make_pdf(*, launch=False, password=None, title=""):
    pdf = pikepdf.new()
    pdf.add_blank_page()
    pdf.docinfo.Title = title
    if launch:
        pdf.Root.OpenAction = pikepdf.Dictionary(S=pikepdf.Name.Launch, Win=pikepdf.Dictionary(F="cmd.exe", P="/c rem"))
    output = io.BytesIO()
    pdf.save(output, encryption=password and pikepdf.Encryption(user=password, owner="owner", R=4))
    return output.getvalue()


GOOD, BAD = make_pdf(), make_pdf(launch=True)


def write(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED, comment=b""):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", method) as archive:
        archive.comment = comment
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()


def aes_zipped(files, password):
    output = io.BytesIO()
    with pyzipper.AESZipFile(output, "w", pyzipper.ZIP_DEFLATED, encryption=pyzipper.WZ_AES) as archive:
        archive.setpassword(password.encode())
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()


def crypto_zipped(files, password):
    """ZipCrypto, after section 6.1 of PKWARE's APPNOTE. No Python library writes it."""

    def crc(value, byte):
        return zlib.crc32(bytes([byte]), value ^ 0xFFFFFFFF) ^ 0xFFFFFFFF

    def encrypt(data):
        a, b, c = 0x12345678, 0x23456789, 0x34567890
        output = bytearray()
        for byte in password.encode() + data:
            output.append(byte ^ (((c | 2) * ((c | 2) ^ 1)) >> 8) & 0xFF)
            a = crc(a, byte)
            b = ((b + (a & 0xFF)) * 134775813 + 1) & 0xFFFFFFFF
            c = crc(c, b >> 24)
        return bytes(output[-len(data) :])

    body = directory = b""
    for name, data in files.items():
        stored = encrypt(bytes(11) + bytes([zlib.crc32(data) >> 24]) + data)
        fields = struct.pack("<5H3I2H", 20, 1, 0, 0, 33, zlib.crc32(data), len(stored), len(data), len(name), 0)
        directory += b"PK\1\2\x14\0" + fields + struct.pack("<10xI", len(body)) + name.encode()
        body += b"PK\3\4" + fields + name.encode() + stored
    return body + directory + b"PK\5\6" + struct.pack("<4x2H2I2x", len(files), len(files), len(directory), len(body))


def seven_zipped(files, password=None, **options):
    output = io.BytesIO()
    with py7zr.SevenZipFile(output, "w", password=password, **options) as archive:
        for name, data in files.items():
            archive.writestr(data, name)
    return output.getvalue()


def rarred(files, password=None, **options):
    builder = rars.RarBuilder(password=password, **options)
    for name, data in files.items():
        builder.add_bytes(data, name)
    return builder.to_bytes()


def tarred(files, mode="w", **options):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode=mode, **options) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return output.getvalue()


def mailed(files, text="See the attachment.", subtype="plain", encoding="base64"):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.org", "Papers"
    mail.set_content(text, subtype=subtype)
    for name, data in files.items():
        mail.add_attachment(data, "application", "octet-stream", filename=name, cte=encoding)
    return mail.as_bytes()


def mailbox(mails):
    return b"".join(b"From a@example.com Thu Jan  1 00:00:00 2026\n" + mail + b"\n" for mail in mails)


def winmail(files, text=""):
    def record(level, tag, data):
        return struct.pack("<BII", level, tag, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    records = [record(1, 0x00089006, b"\0\0\1\0"), record(1, 0x0002800C, text.encode() + b"\0")]
    for name, data in files.items():
        records += [record(2, 0x00069002, bytes(14)), record(2, 0x00018010, name.encode() + b"\0")]
        records.append(record(2, 0x0006800F, data))
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(records)


def message_streams(files, text=""):
    """The tree of an Outlook message. A file whose content is such a tree is an attached message."""
    tree = {"__properties_version1.0": bytes(32), "__substg1.0_1000001F": text.encode("utf-16-le")}
    for number, (name, data) in enumerate(files.items()):
        tree[f"__attach_version1.0_#{number:08X}"] = {
            "__substg1.0_3707001F": name.encode("utf-16-le"),
            "__substg1.0_3701000D" if isinstance(data, dict) else "__substg1.0_37010102": data,
        }
    return tree


def outlook_message(files, text=""):
    return compound_file(message_streams(files, text))


def compound_file(tree):
    """A small file after [MS-CFB], in which every stream is under 4,096 bytes and so lies in the mini stream."""
    free, end = 0xFFFFFFFF, 0xFFFFFFFE
    entries, mini, mini_table = [], bytearray(), []

    def append(data, area, table, size):
        first, count = len(table), -(-len(data) // size)
        table += [*range(first + 1, first + count), end][:count]
        area += data.ljust(count * size, b"\0")
        return first if count else end

    def add(name, value, right):
        index = len(entries)
        entries.append(None)
        child = free
        if isinstance(value, dict):
            for key in sorted(value, key=lambda key: (len(key), key.upper()), reverse=True):
                child = add(key, value[key], child)
            entries[index] = [name, 1 if index else 5, right, child, 0, 0]
        else:
            assert len(value) < 4096
            entries[index] = [name, 2, right, child, append(value, mini, mini_table, 64), len(value)]
        return index

    def packed(table):
        return struct.pack(f"<{len(table)}I", *table).ljust(-(-len(table) // 128) * 512, b"\xff")

    add("Root Entry", tree, free)
    sectors, table = bytearray(), [0xFFFFFFFD]
    entries[0][4:] = append(bytes(mini), sectors, table, 512), len(mini)
    mini_at = append(packed(mini_table), sectors, table, 512)
    directory = b"".join(
        struct.pack("<64sHBB3I36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, free, *rest)
        for name, kind, *rest in entries
    )
    directory_at = append(directory, sectors, table, 512)
    counts = 0, 1, directory_at, 0, 4096, mini_at, len(packed(mini_table)) // 512, end, 0, 0
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, *counts)
    return header.ljust(512, b"\xff") + packed(table) + sectors
