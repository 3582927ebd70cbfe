"""Whether a PDF has fields to fill in."""

from pdfvet.pdf.reader import Document


def has_form_fields(document: Document) -> bool:
    """A signature is stored as a field too, but does not make a form."""
    store, seen = document.store, set()
    forms = (form for catalog in document.catalogs for form in store.dictionaries(catalog.get("AcroForm")))
    lists = [form.get("Fields") for form in forms]
    while lists:
        store.budget.check_time()
        for field in (field for item in store.elements(lists.pop()) for field in store.dictionaries(item)):
            if id(field) in seen:
                continue
            seen.add(id(field))
            if kinds := store.texts(field.get("FT")):
                if set(kinds) != {"Sig"}:
                    return True
            else:
                lists.append(field.get("Kids"))
    return False
