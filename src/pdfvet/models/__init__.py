"""The systems that score a row of features, and the folders that hold them."""

from pdfvet.models.folder import load_model, model_stamp, save_model
from pdfvet.models.model import DEFAULT_SYSTEM, SYSTEMS, Model

__all__ = ["DEFAULT_SYSTEM", "SYSTEMS", "Model", "load_model", "model_stamp", "save_model"]
