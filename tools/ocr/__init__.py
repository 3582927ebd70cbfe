"""Rebuild the OCR networks that ship in the package. The tools need `pip install onnx ml_dtypes`."""
