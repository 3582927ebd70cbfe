"""`pdfvet serve`: the scanner behind HTTP and the clamd protocol."""
