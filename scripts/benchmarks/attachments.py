"""Mail with attached files: false positives, recall, and time by size."""

import re
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import advgame
from advgame.attacks.disguises import Letter
from advgame.data.mail.headers import end_of_headers
from advgame.data.mail.message import parse_message
from benchmarks.documents import CONTRACTS, INVITATIONS, INVOICES
from benchmarks.raw_attacks import split_mail
from benchmarks.timing import in_turns

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from files import docx, ics, part, pdf, svg, with_files, xlsx

ORDINARY = {
    "an invoice": [part(pdf(text), "application/pdf", "invoice.pdf") for text in INVOICES],
    "a contract": [part(docx(text), "application/msword", "contract.docx") for text in CONTRACTS],
    "an invitation": [part(ics(text), "text/calendar", "invite.ics") for text in INVITATIONS],
}
BY_PAGES = {
    "PDF": lambda pages: pdf(*pages),
    "Word": lambda pages: docx("\n".join(pages)),
    "Excel": lambda pages: xlsx("\n".join(pages)),
    "SVG": lambda pages: svg("\n".join(pages)),
    "calendar": lambda pages: ics("\n".join(pages)),
}


def run(options: Namespace) -> None:
    for name, make in BY_PAGES.items():
        sizes = (1, 80, 800)
        messages = [with_files("hello", part(make([CONTRACTS[0]] * size))) for size in sizes]
        times = in_turns(*(partial(parse_message, raw) for raw in messages))
        print(f"{name}, {sizes} pages: {', '.join(f'{1000 * time:.0f}' for time in times)} ms")
    if options.mail is None or options.quick:
        print("the rates are skipped: they need --mail with the SpamAssassin folders")
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split_mail(options.mail, folder)
        paths = (f"data.path={folder}/mail", f"data.test_path={folder}/later")
        model = advgame.train(*paths, "baselines=false", f"output_dir={folder}/run").model
        ham, spam = (
            [file.read_bytes() for file in sorted(folder.glob(f"later/{label}/*"))]
            for label in ("ham", "spam")
        )
    ham = ham[::4]
    print(f"{len(ham)} hams as they are: {model.predict(ham).mean():.3f} flagged")
    for title, files in ORDINARY.items():
        rates = (model.predict([_attached(raw, file) for raw in ham]).mean() for file in files)
        print(f"with {title}: {', '.join(f'{rate:.3f}' for rate in rates)}")
    print(f"{len(spam)} spams as they are: {model.predict(spam).mean():.3f} flagged")
    moved = [_moved_to_a_file(Letter.of(raw)) for raw in spam]
    print(f"with their text moved to a Word file: {model.predict(moved).mean():.3f}")


def _attached(raw: bytes, file: bytes) -> bytes:
    body_start = end_of_headers(raw, 0, len(raw))
    headers = re.findall(rb"(?m)^\S.*\n(?:[ \t].*\n)*", raw[:body_start])
    of_body = [header for header in headers if header.lower().startswith(b"content-")]
    head = b"".join(header for header in headers if header not in of_body)
    return with_files(b"".join([*of_body, b"\n", raw[body_start:]]), file, head=head)


def _moved_to_a_file(letter: Letter) -> bytes:
    text = "".join(filter(str.isprintable, " ".join(letter.body.split())))
    head = letter.head + f"Subject: {letter.subject}\n".encode()
    return with_files("See the file.", part(docx(text), "application/msword", "a.docx"), head=head)
