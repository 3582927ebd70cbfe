"""Inert PDFs that have the form of attacks, and their harmless look-alikes, for testing detectors.

Scripts hold filler, programs have no code, and every host name is a reserved one. No payload is taken from outside.
"""

from pdfvet.lab.inert.behaviours import HARMFUL, HARMLESS, LURES, build
from pdfvet.lab.inert.wrappings import WRAPPINGS, wrap

__all__ = ["HARMFUL", "HARMLESS", "LURES", "WRAPPINGS", "build", "wrap"]
