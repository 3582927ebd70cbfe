"""The standard security handler (ISO 32000-2, 7.6). qpdf checks the password; the ciphers are applied here."""

import hashlib
import io
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pdfvet.pdf.syntax import Choices, Dictionary, Value, serialize
from pdfvet.pdf.text import is_readable

# The standard asks for PDFDocEncoding before PDF 2.0 and UTF-8 since, but writers also use what their system has.
_ENCODINGS = ("utf-8", "pdfdoc_pikepdf", "cp1252", "latin-1")
_BLOCK = 16
_USUAL_CIPHERS = {4: ("rc4", "aes"), 5: ("aesv3",)}  # by /V


class LockedError(Exception):
    """The message says what is missing."""


@dataclass(frozen=True, slots=True)
class Key:
    """A file's key, and the ciphers that it is used with."""

    secret: bytes = field(repr=False)
    password: bytes = field(repr=False)
    # By qpdf's names: none, rc4, aes or aesv3.
    strings: str
    streams: str
    files: str
    is_regular: bool = True  # all readers choose the same ciphers

    @property
    def possible_ciphers(self) -> list[str]:
        """Each cipher that a reader could use with a key of this size."""
        return ["none", "rc4", *["aes"] * (len(self.secret) > 10), *["aesv3"] * (len(self.secret) in (16, 32))]

    def variants(self) -> list["Key"]:
        """Return the keys with which other readers may read the file."""
        ciphers = [] if self.is_regular else self.possible_ciphers
        others = [replace(self, strings=cipher, streams=cipher, files=cipher) for cipher in ciphers]
        return [key for key in others if key != self]

    def decrypt(self, data: bytes, cipher: str, number: int, generation: int) -> bytes:
        """Decrypt a string or a stream of the object with this number."""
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
            rc4 = ARC4(bytes(_BLOCK))
            rc4.key = key  # RC4 takes a key of any length, but the constructor only the common ones
            return Cipher(rc4, None).decryptor().update(data)
        if len(data) < 2 * _BLOCK:
            return b""
        plain = Cipher(algorithms.AES(key), modes.CBC(data[:_BLOCK])).decryptor().update(data[_BLOCK:])
        return plain[: -plain[-1]] if 1 <= plain[-1] <= _BLOCK else plain

    def decrypt_strings(self, value: Value, number: int, generation: int) -> Value:
        """Decrypt the strings in a value. Readers leave some as they are, so one that is readable counts both ways."""
        if type(value) is bytes:
            plain = self.decrypt(value, self.strings, number, generation)
            is_misshapen = self.strings.startswith("aes") and len(value) % _BLOCK
            return Choices((value, plain)) if plain != value and (is_misshapen or is_readable(value)) else plain
        if type(value) is dict:
            return {name: self.decrypt_strings(item, number, generation) for name, item in value.items()}
        if isinstance(value, dict):  # a stream, which is kept since it knows where its data is
            value.update(self.decrypt_strings(dict(value), number, generation))
        elif type(value) in (list, Choices):
            return type(value)([self.decrypt_strings(item, number, generation) for item in value])
        return value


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
    texts = [form for text in ("", *passwords) for form in (text, unicodedata.normalize("NFKC", text))]
    for password in dict.fromkeys(text.encode(name, "ignore") for text in texts for name in _ENCODINGS):
        try:
            with pikepdf.open(io.BytesIO(stub), password=password) as pdf:
                found = pdf.encryption
                methods = (found.string_method, found.stream_method, found.file_method)
                ciphers = [method.name if found.V >= 4 else "rc4" for method in methods]
                is_regular = ciphers[0] == ciphers[1] and ciphers[0] in _USUAL_CIPHERS.get(found.V, ("rc4",))
                key = Key(found.encryption_key, password, ciphers[0], ciphers[1], ciphers[2], is_regular)
            for cipher in ciphers:
                key.decrypt(bytes(2 * _BLOCK), cipher, 1, 0)  # refuses a key of the wrong size now, not at each use
        except pikepdf.PasswordError:
            continue
        except (pikepdf.PdfError, RuntimeError, ValueError, KeyError) as error:
            raise LockedError("The file's encryption is damaged or of an unknown kind.") from error
        return key
    raise LockedError("The file needs a password.")
