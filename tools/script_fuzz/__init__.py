"""A differential tester for scripts: whatever harm node sees a script do, pdfvet must not call the file clean."""
