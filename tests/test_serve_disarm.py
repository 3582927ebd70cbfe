import io
import json

import httpx
import pikepdf
import pytest
from load_servers import pdfvet_server
from server_helpers import NASTY, clean_pdf, mail_with, malicious_pdf

from pdfvet.lab import inert


@pytest.fixture(scope="module")
def http():
    with (
        pdfvet_server("--jobs", "1") as server,
        httpx.Client(base_url=server.url, timeout=300, trust_env=False) as client,
    ):
        yield client


def test_the_copy_comes_back_with_what_was_done(http):
    reply = http.post("/v1/disarm", content=malicious_pdf(), params={"name": NASTY})
    assert (reply.status_code, reply.headers["content-type"]) == (200, "application/pdf")
    assert reply.headers["x-pdfvet-original-verdict"] == "malicious"
    assert json.loads(reply.headers["x-pdfvet-removed"])["launch action"] == 1
    assert reply.headers["content-disposition"].isprintable()
    assert http.post("/v1/scan", content=reply.content).json()["verdict"] == "clean"


def test_a_copy_that_is_not_clean_is_not_handed_out(http):
    reply = http.post("/v1/disarm", content=(lure := inert.build("QR lure", seed=1)))
    assert (reply.status_code, reply.json()["after"]["verdict"]) == (422, "suspicious")
    assert "flatten=true" in reply.json()["detail"]
    flat = http.post("/v1/disarm?flatten=true", content=lure)
    assert json.loads(flat.headers["x-pdfvet-removed"])["flagged code"] == 1


def test_a_password_opens_the_file_and_stays_on_the_copy(http):
    data = malicious_pdf(encryption=pikepdf.Encryption(user="sésame", owner="owner", R=4))
    refused = http.post("/v1/disarm", content=data)
    assert (refused.status_code, refused.json()["after"]) == (422, None)
    assert "password" in refused.json()["detail"]
    copy = http.post("/v1/disarm", files={"file": data}, data={"password": "sésame"}).content
    with pytest.raises(pikepdf.PasswordError):
        pikepdf.open(io.BytesIO(copy))
    assert http.post("/v1/scan", files={"file": copy}, data={"password": "sésame"}).json()["verdict"] == "clean"


def test_a_member_of_a_mail_is_picked(http):
    mail = mail_with(clean_pdf(), malicious_pdf())
    assert http.post("/v1/disarm", content=mail).status_code == 422
    replies = [http.post(f"/v1/disarm?member={number}", content=mail) for number in (0, 1)]
    assert [reply.headers["x-pdfvet-original-verdict"] for reply in replies] == ["clean", "malicious"]
    assert replies[1].headers["content-disposition"].endswith("file1-safe.pdf")
    assert http.post("/v1/disarm", content=b"plain text").status_code == 422
