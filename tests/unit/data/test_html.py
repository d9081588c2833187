"""HTML has the words that it shows, and hidden ones only in further views."""

import pytest
from hiding import HIDING
from samples import views_of

from advgame import InputError
from advgame.data.mail.message import parse_message

HEAD = "Subject:\nContent-Type: text/html; charset=utf-8\n\n"

# Each hides what stands in place of the braces.


@pytest.mark.parametrize("template", HIDING)
def test_hidden_text_is_missing_from_one_view_and_present_in_another(template):
    views = views_of(f"{HEAD}<div>pitch</div>{template.format('unseen')}")
    assert views[0] == "pitch"
    assert "pitch unseen" in views


@pytest.mark.parametrize(
    "shown",
    [
        "<div style='font-size:0'><b style='font-size:14px'>pitch</b></div>",
        "<div style='visibility:hidden'><b style='visibility:visible'>pitch</b></div>",
        "<table bgcolor=black><tr><td style='color:white'>pitch</table>",
        "<body text=white background=dark.gif>pitch",
        "<style>.a{display:none}</style><p class=a style='display:block'>pitch</p>",
        "<style>.a{display:none}@media screen{.a{display:block}}</style><p class=a>pitch</p>",
        "<style>.other b{display:none}</style><b>pitch</b>",
        "<div style='transform:rotate(1deg)'>pitch</div>",
        "<table><td>pi</td><td>tch</td></table>",
        "<!--[if mso]><style></style><p>pitch</p><![endif]-->",
    ],
)
def test_a_pitch_that_only_seems_hidden_has_a_view_without_what_is_hidden(shown):
    assert "pitch" in views_of(f"{HEAD}{shown}<i style='display:none'> unseen</i>")


@pytest.mark.parametrize(
    "html",
    [
        "fr<xq>ee mo<!-- x -->ney",
        "fr&shy;ee &#109;&#x6f;n&euml;y",
        "fr<wbr>ee<br>money",
        "<table><tr><td>free<td>money</table>",
        "fr<span style='display:none'>x<p>y</p></span>ee money",
        "fr<font style='font-size:1px'>x</font>ee<font color=white>x</font>money",
        "<div style='display:inline'>fr</div>ee<span style='display:block'>money</span>",
        "<bdo dir=rtl>eerf</bdo> money",
        "<title>a</title><style>b{margin:0}</style><script>c</script><template>d</template>"
        "<p align=center>free <img src='data:image/png;base64,ab+cd/ef'>money",
        "fr<span style='float:right'>x</span>ee money",
        "<a style='padding:0 8px'>free</a><a style='display:inline-block'>money</a>",
        "<p dir=rtl><bdo>\nyenom eerf</bdo>",
        "<table><td background=a.gif><font color=white>free money",
        f"<p style='color:{'9' * 5000}'>free money",
        "<svg>" + "<path d=1 />" * 2500 + "</svg>" + "<li><span a>" * 2500 + "free money",
        "<table>" + "".join(f"<tr><td><font a={k}></td>" for k in range(900)) + "<td>free money",
        "<div>" * 20_000 + "free money",
        "<xq>" * 20_000 + "free money",
    ],
    ids=range(18),
)
def test_markup_leaves_the_words_as_they_are_shown(html):
    assert views_of(HEAD + html)[0] == "free money"


def test_a_link_that_nobody_can_click_is_not_in_the_likeliest_view():
    links = "<a href=//a.test></a><a href=//b.test hidden>b</a><a href=//c.test><img width=1></a>"
    assert parse_message(f"{HEAD}pitch{links}".encode()).views[0] == ["pitch"]


@pytest.mark.parametrize(
    "html",
    [
        "<div a>" * 3000,
        "<div a><script></div></script>" * 3000,
        "<div a><select></div></select>" * 3000,
        "<p>" + "".join(f"<b a={k}>" for k in range(1000)) + "<p>x" * 5000,
        f"<p><a href={'x' * 50_000}>" + "<p>x" * 5000,
        "<a " + " ".join(f"a{k}" for k in range(1000)) + ">",
        f"<p style='color:{'a(' * 5000}'>",
    ],
    ids=[
        "depth",
        "ends in a script",
        "ends out of scope",
        "reopened formatting",
        "reopened link",
        "attributes",
        "brackets",
    ],
)
def test_html_that_would_take_quadratic_time_is_refused(html):
    with pytest.raises(InputError, match="limit"):
        views_of(HEAD + html)
