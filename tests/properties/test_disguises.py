"""No way of writing a message down lowers its score."""

import base64
import html
import quopri
import random
from dataclasses import replace

import numpy as np
import pytest
from hiding import HIDING
from samples import HAM, SPAM, mail_folders, message, write

import advgame
from advgame.attacks.disguises import ACCENTED, BOLD, CYRILLIC

SMALL_CAPITALS = str.maketrans("abcdefghijklmnopqrtuvwyz", "ᴀʙᴄᴅᴇғɢʜɪᴊᴋʟᴍɴᴏᴘǫʀᴛᴜᴠᴡʏᴢ")
GREEK = str.maketrans("aikovpu", "αικονρυ")
INNOCENT = " ".join(HAM)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disguises")
    path = mail_folders(folder / "mail")
    return advgame.train(f"data.path={path}", "tune=false", f"output_dir={folder}/run").model


def disguised_word(word, rng):
    table = rng.choice([{}, ACCENTED, BOLD, CYRILLIC, GREEK, SMALL_CAPITALS])
    letters = [letter.translate(table) if rng.random() < 0.6 else letter for letter in word]
    extras = ["", "", "\u200b", "\u2060", "\u00ad", "\u0301", "\u0336", "\u034f"]
    letters = [letter + rng.choice(extras) for letter in letters]
    return rng.choice(["", "", " ", ".", "-", "*"]).join(letters)


def as_html(text, rng):
    junk = ["", "", "", "<!--x-->", "<q1>", "<b></b>", "<wbr>", "<i hidden>zz</i>"]
    letters = [rng.choice([html.escape(letter), f"&#{ord(letter)};"]) for letter in text]
    shown = "".join(letter + rng.choice(junk) for letter in letters)
    hidden = [template.format(INNOCENT) for template in rng.sample(HIDING, rng.randrange(4))]
    style = rng.choice(["", "color:red", "color:#fff;background:#000", "font:bold 20px serif"])
    pieces = [f"<section style='{style}'>{shown}</section>", *hidden]
    rng.shuffle(pieces)
    return "".join(pieces)


def leaf(media_type, text, rng):
    label, codec = rng.choice([("utf-8", "utf-8"), ("us-ascii", "utf-8"), ("gb18030", "gb18030")])
    name, encode = rng.choice(
        [("8bit", bytes), ("base64", base64.encodebytes), ("quoted-printable", quopri.encodestring)]
    )
    name = rng.choice([name, name.upper() + " ", f"{name} (x)", f"\n\t{name}"])
    headers = f"Content-Type: {media_type}; charset={label}\nContent-Transfer-Encoding: {name}\n\n"
    return headers.encode() + encode(text.encode(codec))


def wrapped(part, depth, rng):
    innocent = leaf("text/plain", INNOCENT, rng)
    kind, parts = rng.choice(
        [
            ("alternative", [innocent, part]),
            ("alternative", [part, innocent]),
            ("related", [part, innocent]),
            ("mixed", [b"Content-Disposition: attachment\n" + innocent, part]),
            ("mixed", [b"Content-Type: message/rfc822\n\n" + part]),
        ]
    )
    boundary = f"=_{depth}".encode()
    body = b"".join(b"\n--%b\n%b" % (boundary, one) for one in parts)
    head = b'Content-Type: multipart/%b; boundary="%b"\n\n' % (kind.encode(), boundary)
    return head + INNOCENT.encode() + body + b"\n--%b--\n" % boundary + INNOCENT.encode()


def disguised_message(words, rng):
    text = "  ".join(disguised_word(word, rng) for word in words)
    if rng.random() < 0.3:
        part = leaf("text/plain", text, rng)
    else:
        part = leaf("text/html", as_html(text, rng), rng)
    for depth in range(rng.randrange(4)):
        part = wrapped(part, depth, rng)
    return message("").rstrip() + b"\n" + part


@pytest.mark.parametrize("seed", range(4))
def test_no_composition_of_encodings_markup_and_disguises_lowers_a_score(model, seed):
    """It must hold for any weights, so these are random."""
    rng = random.Random(seed)
    draw = np.random.default_rng(seed).normal
    members = [
        replace(each, tensors=each.tensors | {"weight": draw(size=len(each.tensors["weight"]))})
        for each in model.members
    ]
    model = replace(model, members=members)
    texts = [rng.sample(SPAM + HAM[:3], 8) for _ in range(100)]
    plain = model.decision_function([message(" ".join(words)) for words in texts])
    messages = [disguised_message(words, rng) for words in texts]
    lowered = np.flatnonzero(model.decision_function(messages) < plain - 1e-9)
    assert [messages[k] for k in lowered[:1]] == []


def test_hidden_words_count_if_they_raise_the_score_and_are_explained(model):
    head = message("").rstrip() + b"\nContent-Type: text/html\n\n"
    raw = head + b"lunch <p hidden>cheap viagra pills casino</p>"
    assert model.decision_function([raw]) > model.decision_function([head + b"lunch"])
    assert "viagra" in dict(model.explain([raw])[0])


def test_a_tables_text_is_folded_beside_its_columns():
    rows = [f"{' '.join(SPAM if k % 2 else HAM)} w{k % 7} w{k},{k % 5},{k % 2}" for k in range(80)]
    write("rows.csv", "\n".join(["text,tries,label", *rows]))
    model = advgame.train("data.path=rows.csv", "tune=false").model
    plain, disguised = model.decision_function(
        [{"text": text, "tries": 3} for text in ("free money", "frее m o n e y")]
    )
    assert disguised >= plain > model.threshold


def test_a_protected_group_is_not_forged():
    for k in range(60):
        result = b"Authentication-Results: mx; dkim=%b\n" % (b"fail" if k % 2 else b"pass")
        write(f"mail/{'spam' if k % 2 else 'ham'}/{k}", result + message(f"w{k % 5} v{k % 13}", k))
    spam = [b"Authentication-Results: mx; dkim=fail\n" + message("w1")]
    for protected, is_forged in (("[]", True), ("[auth:*]", False)):
        model = advgame.train(
            "data.path=mail", "tune=false", f"adversary.protected={protected}"
        ).model
        attacked = advgame.attack(model, spam, "add", 50).toarray()[0]
        assert attacked[model.feature_names.index("auth:dkim=pass")] == is_forged


@pytest.mark.parametrize(("tokeniser", "undone"), [(2, True), (1, False)])
def test_evaluate_says_which_disguises_are_undone(cli, model, tokeniser, undone):
    advgame.save(replace(model, schema=replace(model.schema, tokeniser=tokeniser)), "m.safetensors")
    code, out, _ = cli("evaluate", "m.safetensors", mail_folders())
    assert code == 0
    lines = {line[2:38].strip(): line for line in out.splitlines()}
    for title in ("Cyrillic look-alikes", "spelt out with dots", "sloppy base64"):
        assert lines[title].endswith("undone") == undone
    assert "lowers" in lines["a letter doubled"]
