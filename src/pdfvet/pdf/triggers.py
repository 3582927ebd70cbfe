"""Which actions run by themselves, and when."""

from collections.abc import Iterable, Iterator

from pdfvet.pdf.objects import ObjectStore
from pdfvet.pdf.parts import ON_CLICK, ON_OPEN, Trigger
from pdfvet.pdf.syntax import Dictionary, Value

TRIGGER_KEYS = ("OpenAction", "JavaScript", "AA")
_ON_PAGE = Trigger("when a page is shown", automatic=True)
_ON_LEAVING = Trigger("when a page or the document closes", automatic=True)
_ON_SAVE = Trigger("on saving or printing", automatic=True, conditional=True)
_ON_POINTER = Trigger("when the pointer passes over it", automatic=True, conditional=True)
_ON_FIELD = Trigger("when a field is shown or changed", automatic=True, conditional=True)
# ISO 32000-2, tables 197 to 200. /C closes a page, but calculates a field.
_EVENTS = {
    **dict.fromkeys(("O", "PO", "PV"), _ON_PAGE),
    **dict.fromkeys(("PC", "PI", "WC", "DC"), _ON_LEAVING),
    **dict.fromkeys(("WS", "DS", "WP", "DP"), _ON_SAVE),
    **dict.fromkeys(("E", "X"), _ON_POINTER),
    **dict.fromkeys(("D", "U"), ON_CLICK),
}


def automatic_triggers(store: ObjectStore, dictionaries: Iterable[Dictionary]) -> dict[int, Trigger]:
    """Return the trigger of each action that needs no click, by the id() of its dictionary."""
    triggers: dict[int, Trigger] = {}
    seen: set[int] = set()
    for trigger, start in sorted(_entry_points(store, dictionaries), key=lambda entry: entry[0] is not ON_OPEN):
        if trigger.automatic:
            triggers |= {id(action): trigger for action in action_chain(store, start, seen)}
    return triggers


def action_chain(store: ObjectStore, start: Value, seen: set[int]) -> Iterator[Dictionary]:
    """Yield an action and those that follow it, or the actions in a name tree. Loops end at `seen`."""
    pending = [start]
    for value in pending:
        for item in store.values(value):
            if type(item) in (dict, list) and id(item) not in seen:
                seen.add(id(item))
                if type(item) is list:
                    pending += item
                elif item.get("Type") != "Page":  # a destination leads to a page, not to more actions
                    yield item
                    pending += [item[key] for key in ("Next", "Kids", "Names") if key in item]


def _entry_points(store: ObjectStore, dictionaries: Iterable[Dictionary]) -> Iterator[tuple[Trigger, Value]]:
    for dictionary in dictionaries:
        for key in ("OpenAction", "JavaScript"):
            if key in dictionary:
                yield ON_OPEN, dictionary[key]
        for events in store.dictionaries(dictionary["AA"]) if "AA" in dictionary else ():
            for event, action in events.items():
                closes = event == "C" and dictionary.get("Type") == "Page"
                yield _ON_LEAVING if closes else _EVENTS.get(event, _ON_FIELD), action
