"""A figure as bytes or as an object, the same every time and whatever the user's own Matplotlib settings."""

import io
import logging
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.figure
import matplotlib.style
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, NullFormatter, StrMethodFormatter

from bfmix.report.document import Figure
from bfmix.report.figures.style import SETTINGS
from bfmix.streams import printable, tell

UNDATED: dict[str, dict[str, None]] = {
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
# For the scripts that Matplotlib's own font lacks, on Linux, macOS and Windows.
WIDE_FONTS = ("Noto Sans CJK JP", "Droid Sans Fallback", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
SCREEN_DPI = 110
_DRAWING = threading.Lock()  # Matplotlib's settings belong to the whole process, so threads take turns
_TAG = re.compile(r"<[^>]+>")
_ID = re.compile(r'\bid="|href="#|url\(#')


class NotebookFigure(matplotlib.figure.Figure):
    """A Matplotlib figure that a notebook displays even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=SCREEN_DPI)
        return content.getvalue()


def render(figure: Figure, file_format: str) -> bytes:
    content = io.BytesIO()
    with _drawing(figure, needs_fonts=file_format != "svg") as canvas:  # an SVG's viewer finds its own fonts
        canvas.savefig(content, format=file_format, metadata=UNDATED[file_format])
    return _printable_lines(content.getvalue().decode()).encode() if file_format == "svg" else content.getvalue()


def drawn(figure: Figure) -> matplotlib.figure.Figure:
    """The figure as an object, for the user to change or save."""
    with _drawing(figure, needs_fonts=True) as canvas:
        canvas.draw_without_rendering()  # ticks are made on first use, and must be made under our settings
    return canvas


@contextmanager
def _drawing(figure: Figure, needs_fonts: bool) -> Iterator[matplotlib.figure.Figure]:
    """A canvas with the figure on it, while our settings are in force. Matplotlib's warnings are told afterwards."""
    with (
        _DRAWING,
        matplotlib.style.context(["default", SETTINGS, {"font.family": _fonts()}]),
        _quiet_font_search(),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filterwarnings("always", category=UserWarning)
        canvas = NotebookFigure(figsize=figure.size)
        figure.draw(canvas)
        _keep_literal(canvas)
        yield canvas
    messages = list(dict.fromkeys(str(warning.message) for warning in caught))
    others = [message for message in messages if not re.search("Glyph|does not support", message)]
    if len(others) < len(messages) and needs_fonts:
        others.append("no font has all the characters of its labels. --figure-format svg keeps them.")
    for message in others:
        tell(f'warning: the figure "{figure.name}": {message}')


def inline_svg(figure: Figure, prefix: str) -> str:
    """An `svg` element whose ids start with `prefix`, since all the figures of a page share one set of ids."""
    svg = render(figure, "svg").decode()
    return _TAG.sub(lambda tag: _ID.sub(rf"\g<0>{prefix}", tag[0]), svg[svg.index("<svg") :])


def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in WIDE_FONTS if name in installed), "sans-serif"]


@contextmanager
def _quiet_font_search() -> Iterator[None]:
    """Silence Matplotlib's log of fonts, which reports a missing bold face once for every size of text."""
    logger = logging.getLogger("matplotlib.font_manager")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _keep_literal(canvas: matplotlib.figure.Figure) -> None:
    for text in canvas.findobj(Text):
        text.set_text(_printable_lines(text.get_text()))
    for axes in canvas.axes:
        for axis in axes.xaxis, axes.yaxis:
            # A log axis writes its ticks as maths, which is switched off.
            if isinstance(axis.get_major_formatter(), LogFormatter):
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            if isinstance(axis.get_minor_formatter(), LogFormatter):
                axis.set_minor_formatter(NullFormatter())


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
