"""Parse XML from a file, as leniently as any program that may open it."""

from typing import Any


def parse_xml(data: bytes) -> tuple[Any, bool]:
    """Return the root element, or None, and whether the XML is broken.

    Internal entities are expanded, within libxml2's own bounds. External ones never are.
    """
    from lxml import etree

    parser = etree.XMLParser(
        recover=True,
        resolve_entities="internal",
        no_network=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError:
        root = None
    return root, root is None or bool(parser.error_log.filter_from_errors())
