"""Mail and archives to the PDFs in them, all in memory. A format's library is imported when one is first met."""
