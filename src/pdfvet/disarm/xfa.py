"""Take the active parts out of an XFA form, and leave its layout and data."""

from lxml import etree

_ACTIVE = frozenset({"script", "event", "exobject", "submit", "execute", "connectionset", "sourceset", "pdf"})


def without_active_parts(xml: bytes) -> tuple[bytes, int] | None:
    """Return the form and the number of parts removed, or None if readers might not agree on what it says."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True)
    try:
        root = etree.fromstring(xml, parser)
    except etree.XMLSyntaxError:
        return None
    if root.getroottree().docinfo.doctype:
        return None
    data = {element for sets in root.iterchildren("{*}datasets") for element in sets.iter("{*}*")}
    doomed = [node for node in root.iterdescendants() if _is_active(node, is_data=node in data)]
    for node in doomed:
        node.getparent().remove(node)
    # Writing the root alone also drops style sheets, which are named before it.
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True), len(doomed)


def _is_active(node: etree._Element, *, is_data: bool) -> bool:
    if not isinstance(node.tag, str):
        return node.tag is etree.PI and node.target == "xml-stylesheet"
    name = node.tag.rpartition("}")[2].lower()
    if is_data:  # the user's own names, such as <event>
        return name == "script"
    fetches = name != "a" and any(":" in target or target.startswith(("\\", "//")) for target in _targets(node))
    return name in _ACTIVE or fetches


def _targets(element: etree._Element) -> list[str]:
    return [element.get(attribute, "").strip() for attribute in ("href", "usehref")]
