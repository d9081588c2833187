"""Small files of each format that mail may carry, and messages with them attached."""

import base64
import io
import zipfile
import zlib
from xml.sax.saxutils import escape

from asn1crypto import cms

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def pdf(*pages, annotation="", repeats=1):
    """Each page is a text. PDFium finds the objects without a table of them."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"",
        b"<</Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in pages:
        lines = "".join(
            f"({line}) ' " for line in text.replace("(", "").replace(")", "").split("\n")
        )
        stream = zlib.compress(f"BT /F 9 Tf 12 TL 40 800 Td {lines}ET ".encode("cp1252") * repeats)
        objects.append(
            b"<</Length %d/Filter/FlateDecode>>stream\n%b\nendstream" % (len(stream), stream)
        )
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<<{page}/Contents {len(objects)} 0 R/Annots[{annotation}]>>".encode())
    kids = " ".join(f"{5 + 2 * k} 0 R" for k in range(len(pages)))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>".encode()
    body = b"".join(b"%d 0 obj\n%b\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R>>\n%%EOF\n"


def archive(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in parts.items():
            zipped.writestr(name, content)
    return file.getvalue()


def word_file(body, **parts):
    document = f'<w:document xmlns:w="{WORD}"><w:body>{body}</w:body></w:document>'
    return archive({"[Content_Types].xml": "<Types/>", "word/document.xml": document, **parts})


def docx(text):
    lines = text.split("\n")
    return word_file("".join(f"<w:p><w:r><w:t>{escape(line)}</w:t></w:r></w:p>" for line in lines))


def xlsx(text, link=None):
    import openpyxl

    book = openpyxl.Workbook()
    for line in text.split("\n"):
        book.active.append([line, 12.5])
    book.active["A1"].hyperlink = link
    book.save(file := io.BytesIO())
    return file.getvalue()


def svg(text):
    lines = "".join(f'<text x="0" y="9">{escape(line)}</text>' for line in text.split("\n"))
    return f'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg">{lines}</svg>'.encode()


def ics(text, more=""):
    line = ("DESCRIPTION:" + text.replace(",", "\\,").replace("\n", "\\n")).encode()
    folded = b"\r\n ".join(line[start : start + 20] for start in range(0, len(line), 20))
    event = b"UID:1@example.org\r\nDTSTART:20240306T100000Z\r\n%b\r\n%b" % (folded, more.encode())
    return b"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\n%bEND:VEVENT\r\nEND:VCALENDAR\r\n" % event


def eml(text):
    head = b"From: b@example.org\nContent-Transfer-Encoding: base64\n\n"
    return head + base64.encodebytes(text.encode())


def signed(message):
    content = {"content_type": "data", "content": message}
    data = {
        "version": "v1",
        "digest_algorithms": [],
        "encap_content_info": content,
        "signer_infos": [],
    }
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


def part(content, media_type="application/octet-stream", name="file"):
    head = f'Content-Type: {media_type}; name="{name}"\nContent-Transfer-Encoding: base64\n\n'
    return head.encode() + base64.encodebytes(content)


def with_files(body, *parts, head=b"Subject:\n"):
    """`body` is a text, or a whole part as bytes."""
    first = body if isinstance(body, bytes) else b"\n" + body.encode()
    inner = b"".join(b"--files\n%b\n" % each for each in (first, *parts))
    return head + b"Content-Type: multipart/mixed; boundary=files\n\n%b--files--\n" % inner
