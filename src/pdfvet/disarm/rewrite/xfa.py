"""Take the active parts out of an XFA form, and leave its layout and data."""

from lxml import etree

from pdfvet.disarm.rewrite.actions import Addresses

# The packets that hold a form's layout, values and settings. Others connect to servers or hold further files.
_PACKETS = frozenset({"template", "datasets", "form", "config", "localeset", "xmpmeta", "xfdf"})
_ACTIVE = frozenset({"script", "event", "exobject", "submit", "submiturl", "execute", "connect", "xsl", "uri"})


def without_active_parts(xml: bytes, addresses: Addresses) -> tuple[bytes, int] | None:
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
    if _local_name(root) == "xdp":
        doomed += [node for node in root.iterchildren("{*}*") if _local_name(node) not in _PACKETS | _ACTIVE]
    for node in doomed:
        node.getparent().remove(node)
    links = [link for link in root.iter("{*}a") if link.get("href") and addresses.objection([link.get("href")])]
    for link in links:
        del link.attrib["href"]
    # Writing the root alone also drops style sheets, which are named before it.
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True), len(doomed) + len(links)


def _is_active(node: etree._Element, *, is_data: bool) -> bool:
    if not isinstance(node.tag, str):
        return node.tag is etree.PI and node.target == "xml-stylesheet"
    name = _local_name(node)
    if is_data:  # the user's own names, such as <event>
        return name == "script"
    fetches = name != "a" and any(":" in target or target.startswith(("\\", "//")) for target in _targets(node))
    return name in _ACTIVE or fetches


def _local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def _targets(element: etree._Element) -> list[str]:
    return [element.get(attribute, "").strip() for attribute in ("href", "usehref")]
