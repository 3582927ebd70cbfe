# ruff: noqa: E501 (each script reads best on one line)
import base64
import json
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pdf_helpers import ids, pipeline, scan

from pdfvet.lab.inert.raw import raw_pdf, stream, with_script
from pdfvet.lab.inert.scripts import PACKERS, SPRAY, percent

CALL = 'Collab.getIcon("filler");'
CODES = ",".join(str(ord(char)) for char in CALL)
HEX = CALL.encode().hex()

VULNERABLE = [
    'util.printf("%45000.45000f", 1)',
    'util.printf({cFormat: "%" + 9 * 1000 + "f"})',
    "this.media.newPlayer(null)",
    "try { media.newPlayer(null) } catch (e) {}",
    "getAnnots(-134217728, -134217728)",
    "spell.customDictionaryOpen(0, 'filler')",
    "app.doc.Collab.collectEmailInfo({})",
    "var c = Collab; c.getIcon(1)",
    "var g = Collab.getIcon; g(1)",
    "with (Collab) getIcon(1)",
    "with (util) { printf('%999f', 1) }",
    "this['Col' + 'lab']['get' + 'Icon'](1)",
    "Collab['nocIteg'.split('').reverse().join('')](1)",
    "Collab['gXetXIcXon'.replace(/X/g, '')](1)",
    "Collab['\\x67\\x65\\x74Icon'](1)",
    "Collab.\\u0067etIcon(1)",
    "Collab[`get${'Ic'}on`](1)",
    "Collab[['get', 'Icon'].join('')].call(Collab, 1)",
    "var k = 'get'; k += 'Icon'; Collab[k].apply(null, [1])",
    "var o = {a: 'getI', b: 'con'}; Collab[o.a + o.b](1)",
    "var t = ['Icon', 'get']; function n(i) { return t[i - 5] } Collab[n(6) + n(5)](1)",
    "function w(o, m) { return o[m](1) } w(Collab, 'ge'.concat('tIc', 'on'))",
    "var {getIcon: g} = Collab; g(1)",
    "Collab['xxgetIconxx'.substr(2, 7)](1)",
    "Collab['GETICON'.toLowerCase().replace('i', 'I')](1)",
    "if (0) Collab.getIcon(1)",
    "function never() { return; Collab.getIcon(1) }",
    "switch (app.viewerVersion) { case 8: break; default: Collab.getIcon(1) }",
    "var k = app.viewerVersion > 1 ? 'getIcon' : 'x'; Collab[k](1)",
    "var k; if (app.language) k = 'getIcon'; else k = 'x'; Collab[k](1)",
    "// a comment that ends with a carriage return\rCollab.getIcon(1)",
    "Collab /* a */ . /* b */ getIcon /* c */ (1)",
    "Collab.getIcon(1); this is not { JavaScript",
    "[1].forEach(function (x) { Collab.getIcon(x) })",
    "String.prototype.run = function () { Collab[this](1) }; ('get' + 'Icon').run()",
    "eval('Collab.get' + 'Icon(1)')",
    "app.setInterval('Collab.ge' + 'tIcon(1)', 9)",
    "this.addScript('a', 'Collab.ge' + 'tIcon(1)')",
]
PACKED = [
    f"eval(String.fromCharCode.apply(null, [{CODES}]))",
    f"eval([{CODES}].map(function (c) {{ return String.fromCharCode(c) }}).join(''))",
    f"eval([{CODES}].map(c => String.fromCharCode(c)).join(''))",
    f"var p = '{CODES}'.split(','), s = ''; for (var i in p) s += String.fromCharCode(p[i]); eval(s)",
    f"var h = '{HEX}', s = ''; for (i = 0; i < h.length; i += 2) s += String.fromCharCode(parseInt(h.substr(i, 2), 16)); eval(s)",
    f"eval('{HEX}'.replace(/../g, function (m) {{ return String.fromCharCode(parseInt(m, 16)) }}))",
    f"eval(unescape('{HEX}'.replace(/(..)/g, '%$1')))",
    f"eval(unescape('{percent(CALL).replace('%', 'Z')}'.split('Z').join('%')))",
    f"eval(decodeURIComponent('{percent(CALL)}'))",
    f"eval('{percent(CALL).replace('%', chr(92) + 'x')}')",
    f"eval(util.stringFromStream(SOAP.streamDecode(util.streamFromString('{base64.b64encode(CALL.encode()).decode()}'), 'base64')))",
    f"var r = '{CALL[::-1]}', s = ''; for (var i = r.length - 1; i >= 0; i--) s += r.charAt(i); (0, eval)(s)",
    f"var r = '{CALL[::-1]}', s = '', i = r.length; while (i--) s += r[i]; app['e' + 'val'](s)",
    f"[].filter.constructor(unescape('{percent(CALL)}'))()",
    f"try {{ nothing() }} catch (e) {{ this[String.fromCharCode(101, 118, 97, 108)](unescape('{percent(CALL)}')) }}",
    f"var c = unescape('{percent(CALL)}'); if (app.plugIns.length < 1) c = '1'; eval(c)",
    f"for (var k in this) if (k.length == 4) this[k](unescape('{percent(CALL)}'))",
    f"[unescape('{percent(CALL)}')].forEach(eval)",
    f"(function (e, u) {{ e(u('{percent(CALL)}')) }})(eval, unescape)",
    f"eval(unescape('{percent(PACKERS['loop'](PACKERS['reversed'](CALL)))}'))",
]
SPRAYS = [
    SPRAY,
    "var s = unescape('%u4141'); do { s = s + s } while (s.length < 65536); a = new Array(); for (i = 0; i < 99; i++) a.push(s + i)",
    "var s = 'AAAA'; for (var i = 0; i < 18; i++) s += s; m = []; for (i = 0; i < 400; i++) m[i] = s.substring(0, s.length - i)",
    "var b = new Array(0x10000).join('AA'), m = []; for (var i = 0; i < 500; i++) m[i] = b + 'x'",
    "var u = unescape('%u4141'), s = ''; while (s.length < 0x80000) s += u; m = []; for (i = 0; i < 99; i++) m[i] = s + i",
    "var b = 'A'.repeat(1 << 20), m = []; for (var i = 0; i < 500; i++) m.push(b + i)",
    "var m = new Array(4096); for (var i = 0; i < m.length; i++) m[i] = new ArrayBuffer(0xffe8)",
    "function grow(s, n) { while (s.length * 2 < n) s += s; return s.substring(0, n / 2) } grow(unescape('%u4141'), 0x400000)",
    "var s = unescape('%u4141%u4141'); while (s.length < app.viewerVersion * 9999) s += s",
    "var s = '\\u4141\\u4141'; while (s.length < 99999) s = s.concat(s); m = []; while (m.length < 99) m[m.length] = s + 'x'",
]
ORDINARY = [
    'AFNumber_Format(2, 0, 0, 0, "$", true);',
    "event.value = util.printf('%,0.2f', this.getField('a').value * 1.19)",
    "event.value = util.printd('yyyy-mm-dd', new Date())",
    "app.alert('Never call Collab.getIcon(x) or eval(unescape(x)).'); // util.printf('%99999f')",
    "this.getField('logo').buttonSetIcon(this.getIcon('logo'))",
    "var notes = this.getAnnots({nPage: 0}); for (var i = 0; i < notes.length; i++) notes[i].hidden = true",
    "var line = '-'; while (line.length < 80) line += line; event.value = line",
    "var rows = []; for (var i = 0; i < 500; i++) rows[i] = this.getField('row' + i).value",
    "function tick() { this.pageNum++ } app.setInterval('tick()', 5000)",
    "for (var i = 1; i < 4; i++) eval('var f' + i + ' = getField(\"f' + i + '\")')",
    "event.value = eval(getField('a').value) + eval(getField('b').value + '* 2')",
    "for (i = 0; i < 3; i++) eval('var col' + String.fromCharCode(65 + i) + ' = 1')",
    "var v = ['r:x', 'i:n']; for (i = 0; i < 2; i++) eval('var ' + v[i].charAt(2) + ' = 1')",
    "event.change = String.fromCharCode(event.change.charCodeAt(0) - 32)",
    "app.alert(unescape('caf%E9')); this.print({bUI: true}); this.zoomType = zoomtype.fitW",
    "this.exportDataObject({cName: 'data.csv', nLaunch: 0})",
    "var handlers = {a: function () {}}; handlers[event.value]()",
    "if (app.viewerVersion < 9 && app.alert('Upgrade?', 1, 1) == 1) app.launchURL('http://cgi.adobe.com/update?v=' + app.viewerVersion)",
    "if (app.viewerVersion < 7) { app.alert('Please upgrade.'); this.getURL('https://example.com/reader') }",
    "if (x == 0) a = 0;" + "".join(f" else if (x == {n}) a = {n};" for n in range(400)),
    "var s = 'a'" + " + 'b'" * 3000 + "; for (;;) break",
]


@pytest.mark.parametrize("source", VULNERABLE)
def test_vulnerable_calls(source):
    assert "script.vulnerable-call" in ids(scan(with_script(source)))


@pytest.mark.parametrize("source", PACKED)
def test_packing_is_undone(source):
    explanation = pipeline().explain(with_script(source), "")
    assert CALL in explanation.scripts[0].unpacked
    assert {"script.vulnerable-call", "script.runs-decoded"} <= ids(explanation.report)
    assert explanation.report.evasive


@pytest.mark.parametrize("source", SPRAYS)
def test_heap_sprays(source):
    assert "script.heap-spray" in ids(scan(with_script(source)))


@pytest.mark.parametrize("source", ORDINARY, ids=lambda source: source[:40])
def test_ordinary_scripts_stay_clean_whatever_the_model_says(source):
    report = scan(with_script(source), system="baseline")
    assert (report.verdict, ids(report)) == ("clean", {"script.present"})


@pytest.mark.parametrize(
    "source",
    [
        f"var c = [{CODES}], s = ''; for (i = 0; i < c.length; i++) s += String.fromCharCode(c[i] ^ app.viewerVersion); eval(s)",
        "var s = ''; for (i = 0; i < getPageNumWords(0); i++) s += getPageNthWord(0, i); eval(s)",
        f"var c = [{CODES}], s = ''; for (i = 0; i < c.length; i++) s += String.fromCharCode(c[i] + 99); eval(s)",
        "this[unescape(app.platform)](1)",
        "eval(this.info.Missing)",
        f"eval(mix('{HEX}', this.numPages)); function mix(s, k) {{ var o = ''; for (i = 0; i < k; i++) o += s.substr(i * k, 2); return o }}",
        f"for (;;) {{}} eval(decode('{HEX}')); function decode(h) {{ return unescape(h.replace(/(..)/g, '%$1')) }}",
    ],
)
def test_packing_that_cannot_be_undone_is_a_finding(source):
    report = scan(with_script(source))
    assert (report.verdict, report.evasive) == ("malicious", True)


def test_a_form_that_uses_up_the_folding_is_not_taken_for_packed():
    source = (
        "function same(a) { return a } same(1); for (;;) for (;;) same(1); eval(same('form1.page1[0].applicant.name'))"
    )
    assert "script.packed" not in ids(scan(with_script(source)))


STORED = percent(CALL).encode()


@pytest.mark.parametrize(
    ("fetch", "holder"),
    [
        ("this.title", b"<< /Title (%s) >>" % STORED),
        ("info['Cus' + 'tom']", b"<< /Custom (%s) >>" % STORED),
        ("info.A + info.B", b"<< /A (%s) /B (%s) >>" % (STORED[:9], STORED[9:])),
        ("getField('top.f').value", b"<< /T (f) /V (%s) >>" % STORED),
        ("app.doc.getAnnots({nPage: 0})[0].subject", b"<< /Subtype /Text /Subj (%s) >>" % STORED),
        ("util.stringFromStream(getDataObjectContents('d'))", b"<< /F (d) /EF << /F 7 0 R >> >>"),
    ],
)
def test_code_kept_in_the_document(fetch, holder):
    data = with_script(f"eval(unescape({fetch}))", holder, stream(STORED), trailer=b"/Info 6 0 R")
    assert "script.vulnerable-call" in ids(scan(data))


@pytest.mark.parametrize("order", [1, -1])
def test_scripts_share_their_globals(order):
    sources = [b"var name = 'get' + 'Icon'", b"Collab[name](1)"][::order]
    assert "script.vulnerable-call" in ids(scan(raw_pdf(*(b"<< /JS (%s) >>" % source for source in sources))))


def test_opening_an_attachment_is_harmful_only_unasked_or_with_a_program():
    action = b"<< /S /JavaScript /JS (exportDataObject({cName: 'a', nLaunch: 1 + 1})) >>"
    clicked = {"page": b"/Annots [<< /Subtype /Link /A 4 0 R >>]"}
    holder = b"<< /F (%s) /EF << /F 6 0 R >> >>"
    assert "script.opens-attachment" in ids(scan(raw_pdf(action, holder % b"a.txt", stream(b"x"), **clicked)))
    assert "script.launches-attachment" in ids(scan(raw_pdf(action, holder % b"a.bat", stream(b"x"), **clicked)))
    assert "script.launches-attachment" in ids(scan(raw_pdf(action, catalog=b"/OpenAction 4 0 R")))


def test_addresses_that_scripts_open_are_judged_and_listed():
    report = scan(with_script(r"app.launchURL('https://exa' + 'mple.com/a'); app.openDoc('\\\\host.example.net\\a')"))
    assert "https://example.com/a" in report.indicators.urls
    assert "link.unc" in ids(report)


XFA = '<xdp xmlns="http://ns.adobe.com/xdp/"><template><field name="f"><value><text>%s</text></value>%s</field></template></xdp>'
EVENT = '<event activity="docReady"><script contentType="application/x-javascript">%s</script></event>'


@pytest.mark.parametrize(
    "form",
    [
        (XFA % ("", EVENT % "".join(f"&#x{ord(char):x};" for char in CALL))).encode(),
        (XFA % ("", EVENT % "Collab.get<![CDATA[Icon(1 < 2)]]>")).encode(),
        (XFA % ("", EVENT % "Collab.get<!-- -->Icon(1)")).encode(),
        ('<!DOCTYPE xdp [<!ENTITY a "getIcon">]>' + XFA % ("", EVENT % "Collab.&a;(1)")).encode(),
        (XFA % ("", EVENT % CALL)).replace("script", "x:script").replace("<xdp ", '<xdp xmlns:x="a" ').encode(),
        ('<?xml version="1.0" encoding="UTF-16"?>' + XFA % ("", EVENT % CALL)).encode("utf-16"),
        (XFA % (percent(CALL), EVENT % "eval(unescape(f.rawValue))")).encode(),
        ("<a/>junk &" + EVENT % CALL).encode(),
    ],
)
def test_xfa(form):
    assert "script.vulnerable-call" in ids(scan(raw_pdf(stream(form), catalog=b"/AcroForm << /XFA 4 0 R >>")))


def test_xfa_never_reads_an_outside_entity(tmp_path):
    (secret := tmp_path / "secret").write_text("private")
    form = f'<!DOCTYPE xdp [<!ENTITY a SYSTEM "{secret.as_uri()}">]>' + XFA % ("", EVENT % "&a;")
    explanation = pipeline().explain(raw_pdf(stream(form.encode()), catalog=b"/AcroForm << /XFA 4 0 R >>"), "")
    assert "private" not in repr(explanation.scripts)
    assert explanation.report.verdict != "clean"


@given(st.lists(st.sampled_from(list(PACKERS)), min_size=1, max_size=3))
def test_layers_of_packing(names):
    source = CALL
    for name in names:
        source = PACKERS[name](source)
    assert "script.vulnerable-call" in ids(scan(with_script(source)))


EXPRESSIONS = [
    "1 + 2 + '3' + 4 * 5 + 7 / 2 + -7 % 3",
    "[5 >> 1, -5 >>> 28, 1 << 31, ~5, 6 ^ 3, 0x1f & 010, '3' * '4', +[], +!![]]",
    "(![] + [])[1] + ([][0] + '')[2] + ({} + '')[5] + typeof 1",
    "'abcdef'.slice(-3, -1) + 'abcdef'.substring(4, 1) + 'abcdef'.substr(-2) + 'abc'.charAt(9)",
    "(255).toString(16) + parseInt('12px') + parseInt('0x1F') + parseInt('z', 36)",
    "'a-b-c'.replace('-', '+') + 'a1b2'.replace(/[0-9]/g, '$&$&') + 'a,b'.split(',').reverse()",
    "['1' == 1, '1' === 1, 'a' < 'b', null == undefined, 0 || 'x', 1 && 2]",
    "(function () { var i = 0, a = [i++, ++i, i--]; a.push(i); return a.concat([9]).join('') })()",
]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js as the reference")
def test_folding_agrees_with_a_real_engine():
    program = f"console.log(JSON.stringify([{', '.join(f'String({each})' for each in EXPRESSIONS)}]))"
    expected = json.loads(subprocess.run(["node", "-e", program], capture_output=True, check=True).stdout)
    for expression, value in zip(EXPRESSIONS, expected, strict=True):
        assert pipeline().explain(with_script(f"eval('//' + ({expression}))"), "").scripts[0].unpacked == (
            f"//{value}",
        )
