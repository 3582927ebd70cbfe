"""The standard security handler (ISO 32000-2, 7.6). qpdf checks the password; the ciphers are applied here."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass

from pdfvet.pdf.syntax import Dictionary, Value, serialize

_ENCODINGS = ("utf-8", "latin-1")
_BLOCK = 16
_RC4_KEY_SIZES = (5, 7, 8, 10, 16, 20, 24, 32)


class LockedError(Exception):
    """The message says what is missing."""


@dataclass(frozen=True, slots=True)
class Key:
    secret: bytes
    password: bytes
    # The ciphers, by qpdf's names: none, rc4, aes or aesv3.
    strings: str
    streams: str
    files: str

    def decrypt(self, data: bytes, cipher: str, number: int, generation: int) -> bytes:
        from cryptography.hazmat.decrepit.ciphers.algorithms import ARC4
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        if cipher == "none":
            return data
        key = self.secret
        if cipher != "aesv3":
            salt = (number & 0xFFFFFF).to_bytes(3, "little") + (generation & 0xFFFF).to_bytes(2, "little")
            salt += b"sAlT" if cipher == "aes" else b""
            key = hashlib.md5(key + salt, usedforsecurity=False).digest()[: len(key) + 5]
        if cipher == "rc4":
            # RC4 cycles through its key, so a doubled key is the same key.
            return Cipher(ARC4(key if len(key) in _RC4_KEY_SIZES else key * 2), None).decryptor().update(data)
        if len(data) < 2 * _BLOCK:
            return b""
        plain = Cipher(algorithms.AES(key), modes.CBC(data[:_BLOCK])).decryptor().update(data[_BLOCK:])
        return plain[: -plain[-1]] if 1 <= plain[-1] <= _BLOCK else plain


def unlock(encrypt: Dictionary, file_id: Value, passwords: Iterable[str]) -> Key:
    """Find the key. qpdf is shown only the encryption dictionary, so damage elsewhere can't get in the way."""
    import pikepdf

    if encrypt.get("Filter") != "Standard":
        raise LockedError("The file is encrypted for a private key or a rights-management service.")
    stub = (
        b"%%PDF-1.7\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n"
        b"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]>> endobj\n4 0 obj %s endobj\n"
        b"trailer <</Root 1 0 R/Size 5/Encrypt 4 0 R/ID %s>>\n%%%%EOF\n"
    ) % (serialize(encrypt), serialize(file_id or [b"", b""]))
    # Before PDF 2.0 a password is in PDFDocEncoding, but many writers use UTF-8 there too.
    for password in dict.fromkeys(text.encode(name, "ignore") for text in ("", *passwords) for name in _ENCODINGS):
        try:
            with pikepdf.open(io.BytesIO(stub), password=password) as pdf:
                found = pdf.encryption
                methods = (found.string_method, found.stream_method, found.file_method)
                ciphers = [method.name if found.V >= 4 else "rc4" for method in methods]
                key = Key(found.encryption_key, password, *ciphers)
            for cipher in ciphers:
                key.decrypt(bytes(2 * _BLOCK), cipher, 1, 0)  # refuses a key of the wrong size now, not at each use
        except pikepdf.PasswordError:
            continue
        except (pikepdf.PdfError, RuntimeError, ValueError, KeyError) as error:
            raise LockedError("The file's encryption is damaged or of an unknown kind.") from error
        return key
    raise LockedError("The file needs a password.")
