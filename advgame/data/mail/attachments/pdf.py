"""PDF files, by Chrome's PDFium."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import pypdfium2
from pypdfium2 import raw as pdfium

from advgame.data.mail.attachments.extract import Allowance, Extract, Unread
from advgame.data.mail.page import SHOWN

LOCKED = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
# A note, a text box, and a field of a form.
WRITTEN_ANNOTATIONS = {
    pdfium.FPDF_ANNOT_TEXT: b"Contents",
    pdfium.FPDF_ANNOT_FREETEXT: b"Contents",
    pdfium.FPDF_ANNOT_WIDGET: b"V",
}
SOFT_HYPHEN = "\ufffe"  # as PDFium writes one at the end of a line


def read(content: bytes, allowance: Allowance) -> Iterator[Extract]:
    """Yield each page's text and links. A file without any text is a picture."""
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code not in LOCKED:
            raise
        yield Extract(unread=Unread.ENCRYPTED)
        return
    has_text = False
    with closing(document):
        for number in range(len(document)):
            allowance.spend(pages=1)
            try:
                extract = _page(document, number)
            except pypdfium2.PdfiumError:
                extract = Extract(unread=Unread.DAMAGED)
            has_text |= any(text.strip() for text, _ in extract.pieces)
            yield extract
    if not has_text:
        yield Extract(unread=Unread.IMAGE)


def _page(document: pypdfium2.PdfDocument, number: int) -> Extract:
    with closing(document[number]) as page:
        texts = [page.get_textpage().get_text_range().replace(SOFT_HYPHEN, "")]
        links = []
        for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
            annotation = pdfium.FPDFPage_GetAnnot(page, index)
            if key := WRITTEN_ANNOTATIONS.get(pdfium.FPDFAnnot_GetSubtype(annotation)):
                get_text = partial(pdfium.FPDFAnnot_GetStringValue, annotation, key)
                texts.append(_string(get_text, pdfium.FPDF_WCHAR, "utf-16-le"))
            elif action := pdfium.FPDFLink_GetAction(pdfium.FPDFAnnot_GetLink(annotation)):
                get_address = partial(pdfium.FPDFAction_GetURIPath, document, action)
                links.append(_string(get_address, ctypes.c_char, "utf-8"))
            pdfium.FPDFPage_CloseAnnot(annotation)
    return Extract([("\n".join(texts), SHOWN)], links)


def _string(fill: Callable[..., int], unit: type, encoding: str) -> str:
    """Call a function of PDFium twice: for the size of its string, and then with a buffer."""
    size = fill(None, 0)
    buffer = ctypes.create_string_buffer(size)
    fill(ctypes.cast(buffer, ctypes.POINTER(unit)), size)
    return buffer.raw.decode(encoding, "replace").rstrip("\0")
