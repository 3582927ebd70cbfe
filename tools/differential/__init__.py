"""Compare pdfvet with real readers on PDFs that are respelled and damaged at random."""
