"""Wording that presses a reader to follow a link. Patterns match lower-case text with no accents."""

import re
import unicodedata
from functools import cache

_ITEM = r"(?:documents?|docs?|files?|pdf|messages?|fax|voice ?mail|attachments?|contract|agreement|content)"
_BILL = r"(?:invoices?|statements?|payments?|remittance|pay ?slip|receipt|purchase order)"
_THING = f"(?:{_ITEM}|{_BILL})"
_ACCOUNT = r"(?:password|account|mailbox|e-?mail|credentials|authenticat\w+|mfa|2fa)"
_FEW = r"(?:\S+ ){0,3}?"
_PROMPT = (
    r"(?:(?:click|tap|press|scan|log ?in|sign ?in)\w* (?:\S+ ){0,8}?to " + _FEW + r"(?:view|open|access|unlock|read"
    r"|review|download|see|listen to|retrieve) " + _FEW + r"|(?:view|open|access|unlock|review|download|preview) "
    r"(?:(?:the|your|this|full|secure|shared|completed|and sign) ){0,2})"
)
_ROMANCE_PROMPT = r"(?:ver|abrir|descargar|visualizar|baixar|visualizza\w*|apri\w*|scarica\w*) (?:\w{1,3} )?"
# Honest bills and notices say these things too.
MILD_THEMES = frozenset({"a prompt to open a bill", "urgency"})
# Each theme counts once, in whichever language.
_THEMES = {
    "a locked document": (
        rf"{_THING} (?:is|are|has been|was) {_FEW}(?:protected|secured|encrypted|locked|blurred|hidden)",
        rf"(?:protected|secured?|encrypted) {_THING}",
        r"(?:cannot|can't|could not|failed to|unable to) (?:be )?(?:load|display|open|preview)",
        r"preview (?:is )?(?:not |un)available",
        r"(?:dokument|datei) (?:ist|wurde) (?:geschutzt|verschlusselt|gesperrt)|(?:geschutztes|sicheres) dokument",
        r"(?:document|fichier|documento|archivo|arquivo) (?:est |esta |e |is )?(?:protege|securise|protegido|"
        r"protetto|beveiligd)",
    ),
    "a prompt to open a document": (
        rf"{_PROMPT}{_ITEM}\b",
        r"(?:dokument|datei) (?:anzeigen|ansehen|offnen|herunterladen|anzuzeigen|zu offnen)",
        r"(?:voir|ouvrir|consulter|afficher|telecharger) (?:le|votre) (?:document|fichier)",
        rf"{_ROMANCE_PROMPT}(?:documento|archivo|arquivo)|document (?:bekijken|openen|te bekijken)",
    ),
    "a prompt to open a bill": (
        rf"{_PROMPT}{_BILL}\b",
        r"rechnung (?:anzeigen|ansehen|offnen|herunterladen)|(?:voir|consulter|telecharger) (?:la|votre) facture",
        rf"{_ROMANCE_PROMPT}(?:factura|fatura|fattura)|factuur (?:bekijken|openen)",
    ),
    "a shared or waiting item": (
        rf"(?:shared|sent you) {_FEW}{_THING}|{_THING} {_FEW}(?:shared with you|for you to review)",
        rf"you(?: have|'ve) (?:received|got|a new|\d+ new|\d+ pending) {_FEW}{_THING}",
        rf"{_THING} {_FEW}(?:awaits?|awaiting|waiting for|ready for|requires?) your (?:signature|review|approval)",
        r"(?:parcel|package|shipment|delivery) (?:\S+ ){0,4}?(?:on hold|held|failed|be delivered|suspended)",
    ),
    "a threat to an account": (
        rf"{_ACCOUNT} (?:\S+ ){{0,5}}?(?:expir\w+|suspend\w*|disabled|deactivat\w+|locked|blocked|terminat\w+|"
        rf"closed|restricted|on hold)",
        r"(?:unusual|suspicious|unauthori[sz]ed) (?:activity|sign-?in|log ?in|access)|mailbox (?:is )?(?:almost )?full",
        r"(?:avoid|prevent) (?:\S+ ){0,2}?(?:suspension|interruption|losing access|deactivation|lockout)|lose access",
        r"(?:passwort|kennwort|konto|zugang) (?:\S+ ){0,4}?(?:lauft|abgelaufen|gesperrt|deaktiviert)",
        r"(?:mot de passe|compte|contrasena|cuenta|senha|conta|wachtwoord) "
        r"(?:\S+ ){0,4}?(?:expir|suspend|bloqu|caduc|verloopt|geblokkeerd)",
    ),
    "a demand to confirm": (
        rf"(?:verify|confirm|validate|keep|re-?activate|restore|re-?authenticate|update|retain|unlock|secure) "
        rf"(?:\S+ ){{0,2}}?(?:{_ACCOUNT}|access|identity|billing|payment (?:details|method|information))",
        r"(?:sign|log) ?in (?:with|using) your (?:\S+ ){0,2}?(?:e-?mail|account|credentials|password)|re-?authenticate",
        r"(?:set up|enrol+|enable|renew|register) (?:\S+ ){0,2}?(?:mfa|2fa|multi-?factor|two-?factor|authenticator)",
        r"(?:konto|identitat) (?:zu )?(?:bestatigen|verifizieren)|(?:bestatigen|verifizieren) sie ihre?",
        r"(?:verifi\w+|confirm\w+) (?:votre|su|tu|sua|il tuo) (?:compte|identite|cuenta|identidad|conta|account)",
    ),
    "a false check or update": (
        r"(?:i'm|i am|you are|you're) (?:not a robot|(?:a )?human)|captcha",
        r"(?:update|install|upgrade) (?:\S+ ){0,3}?(?:reader|viewer|plug-?in|player) "
        r"(?:\S+ ){0,2}?to (?:view|open|continue|read)",
        r"(?:reader|viewer|plug-?in) (?:\S+ ){0,2}?(?:out of date|outdated)",
    ),
    "urgency": (
        r"(?:immediate )?action (?:is )?(?:required|needed)|within (?:24|48|72) "
        r"hours|final (?:notice|warning|reminder)",
    ),
}
_NUDGE = r"\b(?:click|tap|download|sign ?in|log ?in|continue|open|view|klicken|cliquez|clic|clique|clicca|klik)\b"
_UNSEEN = re.compile("[\u00ad\u0300-\u036f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_LOOKALIKES = str.maketrans("аеорсхуіѕο’", "aeopcxyiso'")  # noqa: RUF001


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {theme: re.compile(rf"\b(?:{'|'.join(patterns)})") for theme, patterns in _THEMES.items()}


def plain(text: str) -> str:
    """Undo what keeps words from matching: accents, look-alike letters, invisible characters and spacing."""
    if not text.isascii():
        text = _UNSEEN.sub("", unicodedata.normalize("NFKD", text))
    return " ".join(text.lower().translate(_LOOKALIKES).split())


def themes(text: str) -> list[str]:
    return [theme for theme, pattern in _patterns().items() if pattern.search(text)]


def nudges(text: str) -> bool:
    return re.search(_NUDGE, text) is not None
