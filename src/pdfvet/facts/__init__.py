"""One frozen, typed account of a PDF. `Scanner.facts` gives it, and the judges read nothing else."""

from pdfvet.facts.account import Content, Facts, Flaw, Foreign, Script
from pdfvet.limits import Gap
from pdfvet.pdf.parts import Action, Attachment, Oddity, Trigger

__all__ = ["Action", "Attachment", "Content", "Facts", "Flaw", "Foreign", "Gap", "Oddity", "Script", "Trigger"]
