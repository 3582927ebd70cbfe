"""Self-contained HTML pages with plots."""

import base64
import io
from typing import Any

import jinja2
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7")


def png(figure: Figure) -> bytes:
    """Return a figure as a PNG file."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return image.getvalue()


def render_page(template: str, **values: Any) -> str:
    """Fill a template of lab/templates. Text is escaped, and the filter `embedded` turns a figure into an address."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pdfvet.lab"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.filters["embedded"] = lambda figure: "data:image/png;base64," + base64.b64encode(png(figure)).decode()
    return environment.get_template(template).render(values)
