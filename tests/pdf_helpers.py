"""Scan in the test's own process, which is quicker than through workers."""

from functools import cache

import pikepdf

from pdfvet import Settings
from pdfvet.lab.inert import pages
from pdfvet.pipeline import Pipeline


@cache
def pipeline(**settings):
    return Pipeline(Settings(**settings))


def scan(data, **settings):
    return pipeline(**settings).scan(data, "test.pdf")


def ids(report):
    return {finding.id for finding in report.findings}


def document(edit, lines=("Minutes of the meeting",)):
    """Return a one-page PDF, after `edit(pdf, page)`."""
    with pikepdf.new() as pdf:
        edit(pdf, pages.add_page(pdf, lines))
        return pages.save(pdf)
