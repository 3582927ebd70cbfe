"""Scripts that send, unasked, what they learn from the user or of the document."""

import re
from collections.abc import Iterator, Sequence

from pdfvet import urls
from pdfvet.facts import Script
from pdfvet.javascript.behaviour import HOLE, Call
from pdfvet.javascript.known_calls import MAIL, OUTWARD, PASSWORD_WORDS, PROMPTS, SECRETS
from pdfvet.judge.catalog import finding
from pdfvet.judge.script_calls import is_outward, is_unasked, targets_of
from pdfvet.report import Finding

_NAMES_A_PASSWORD = re.compile("|".join(PASSWORD_WORDS), re.IGNORECASE)
_READER_UPDATE = ("cgi.adobe.com",)  # where a form's version check reports the reader's platform


def check_leaks(scripts: Sequence[Script]) -> Iterator[Finding]:
    """Pair what any script learns with what any sends. A value can be disguised on the way, so none is followed."""
    sends = [(script, call) for script in scripts for call in script.behaviour.calls if _may_carry_data(call)]
    unasked = next(((script, call) for script, call in sends if is_unasked(call, script.trigger)), None)
    prompts = [(script, call) for script in scripts for call in script.behaviour.calls if _asks_for_password(call)]
    asks = any(is_unasked(call, script.trigger) for script, call in prompts)
    # A click on "Continue" doesn't excuse sending the answer to a box that came up by itself.
    answered = ((script, call) for script, call in sends if any(given.answer for given in call.given))
    if asks and (send := unasked or next(answered, None)):
        message = "A script asks for a password by itself, and sends data out."
        yield finding("script.sends-password", message, send[0].where, send[1].evidence)
    elif prompts and (send := next(answered, None)):
        message = "A script asks for a password on a click, and sends the answer."
        yield finding("script.unusual-call", message, send[0].where, send[1].evidence)
    for script, call in sends:
        if is_unasked(call, script.trigger) and not script.trigger.conditional and _submits_the_document(call):
            message = f"A script sends the whole document {script.trigger.name}."
            yield finding("script.sends-data", message, script.where, call.evidence)
    learned = (
        name
        for script in scripts
        for name, when in script.behaviour.reads
        if script.trigger.automatic and not (when.dormant or when.clicked)
    )
    if unasked and (secret := next(learned, None)):
        message = f"A script reads {SECRETS[secret]}, and sends data out {unasked[0].trigger.name}."
        yield finding("script.sends-data", message, unasked[0].where, unasked[1].evidence)


def _may_carry_data(call: Call) -> bool:
    name = str(call.name.value)
    if call.when.dormant or not (name in MAIL or is_outward(call)):
        return False
    if name in MAIL or OUTWARD[name].uploads:
        return True
    open_ended = (str(target.value) for target in targets_of(call) if not target.is_known)
    return any(urls.parse(target.replace(HOLE, "x")).host not in _READER_UPDATE for target in open_ended)


def _submits_the_document(call: Call) -> bool:
    as_pdf = any(form.value == "PDF" for form in call.argument(15, "cSubmitAs"))
    return call.name.value == "submitForm" and (as_pdf or any(flag.value is True for flag in call.argument(8, "bPDF")))


def _asks_for_password(call: Call) -> bool:
    if call.name.value not in PROMPTS:
        return False
    hides_typing = call.argument(3, "bPassword" if call.name.value == "response" else "password")
    wording = call.argument(0, "cQuestion") + call.argument(1, "cTitle") + call.argument(4, "cLabel")
    is_worded_so = any(text.untraced or _NAMES_A_PASSWORD.search(str(text.value)) for text in wording)
    return any(hidden.value for hidden in hides_typing) or (call.name.value == "response" and is_worded_so)
