"""Inert files and small clients for the tests of serve, review and disarm."""

import io
import shutil
import socket
from email.message import EmailMessage

import pikepdf
import pytest
from pikepdf import Array, Dictionary, Name

# Markup, a spreadsheet formula, terminal controls, a direction override and a forged clamd reply.
NASTY = '=1+1<img src=x onerror="window.hacked=1"></script>[bold]\x1b[2J\u202e\r\nstream: OK'


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def document(text="Minutes of the spring meeting"):
    pdf = pikepdf.new()
    page = pdf.add_blank_page()
    page.Resources = Dictionary(
        Font=Dictionary(F1=Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    )
    page.Contents = pdf.make_stream(b"BT /F1 18 Tf 72 700 Td %s Tj ET" % pikepdf.String(text).unparse())
    return pdf


def saved(pdf, **options):
    output = io.BytesIO()
    pdf.save(output, static_id=True, **options)
    return output.getvalue()


def link(pdf, action, box=(72, 600, 200, 620)):
    annotation = pdf.make_indirect(Dictionary(Type=Name.Annot, Subtype=Name.Link, Rect=Array(box), A=action))
    pdf.pages[0].Annots = Array([*pdf.pages[0].get("/Annots", ()), annotation])
    return annotation


def launch(arguments="/c echo inert"):
    return Dictionary(S=Name.Launch, Win=Dictionary(F="cmd.exe", P=arguments))


def clean_pdf(text="Minutes of the spring meeting"):
    return saved(document(text))


def malicious_pdf(arguments="/c echo inert", **options):
    pdf = document()
    pdf.Root.OpenAction = launch(arguments)
    return saved(pdf, **options)


def scripted_pdf():
    pdf = document()
    pdf.Root.OpenAction = Dictionary(S=Name.JavaScript, JS="this.zoom = 100")
    return saved(pdf)


def lure(target="http://192.0.2.7/invoice.exe"):
    pdf = document("Your document is protected. Click here to view the secure document")
    link(pdf, Dictionary(S=Name.URI, URI=target), (0, 0, 612, 792))
    return pdf


def suspicious_pdf(target="http://192.0.2.7/invoice.exe"):
    return saved(lure(target))


def locked_pdf():
    return saved(document(), encryption=pikepdf.Encryption(user="n0t-guessable", owner="other"))


def nasty_pdf():
    pdf = lure("http://192.0.2.7/" + NASTY + ".exe")
    pdf.docinfo.Title = NASTY
    pdf.Root.OpenAction = launch(NASTY)
    pdf.Root.OpenAction.Next = Dictionary(S=Name.JavaScript, JS=f"/* {NASTY} */ app.alert(1)")
    pdf.attachments[NASTY + ".exe"] = b"MZ" + bytes(100)
    return saved(pdf)


def mail_with(*attachments):
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = "a@example.com", "b@example.org", "Files"
    mail.set_content("See attached.")
    for number, data in enumerate(attachments):
        mail.add_attachment(data, "application", "octet-stream", filename=f"file{number}")
    return mail.as_bytes()


def connect(address):
    """To a port on loopback, or to a Unix socket."""
    if isinstance(address, int):
        return socket.create_connection(("127.0.0.1", address), timeout=30)
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(30)
    client.connect(str(address))
    return client


def read_all(client):
    return b"".join(iter(lambda: client.recv(1 << 16), b""))


def talk(address, request):
    with connect(address) as client:
        client.sendall(request)
        return read_all(client)


def chunked(data, size=4096):
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(len(chunk).to_bytes(4) + chunk for chunk in [*chunks, b""])


def instream(address, data):
    return talk(address, b"zINSTREAM\0" + chunked(data)).removesuffix(b"\0").decode()
