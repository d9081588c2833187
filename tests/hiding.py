"""Ways in which HTML hides a text."""

HIDING = [
    *(
        f"<div style='{style}'>{{}}</div>"
        for style in (
            *("display:none", "DISPLAY : /**/ \\6e one !important; display:block"),
            *("display:none;display:bogus", "visibility:hidden", "opacity:0.01", "opacity:0%"),
            *("font-size:0", "font-size:1pt", "font-size:5%", "font:0/0 a", "font-size:calc(0px)"),
            *("color:#fff", "color:rgb(254 254 254)", "color:transparent", "color:hsl(0,0%,100%)"),
            *("color:#123;background:#123", "background-color:black", "color:oklab(1 0 0)"),
            *("background:currentcolor", "-webkit-text-fill-color:white", "color:var(--x)"),
            *("max-height:0;overflow:hidden", "width:1px;overflow-x:clip", "mso-hide:all"),
            *("position:absolute;left:-9999px", "text-indent:-100em", "margin-left:200vw"),
            *("transform:scale(0)", "clip-path:inset(100%)", "filter:opacity(0)", "line-height:0"),
        )
    ),
    "<p hidden>{}</p>",
    "<p style='color:ffffff'>{}</p>",
    "<p style='background-color:#000;background-image:none'>{}</p>",
    "<font color=FFFFFF>{}</font>",
    "<table bgcolor=navy><tr><td><font color=#000080>{}</font></table>",
    "<details><summary></summary>{}</details>",
    "<dialog>{}</dialog>",
    "<video>{}</video>",
    "<select><option></option><option>{}</option></select>",
    "<svg><desc>{}</desc></svg>",
    "<img alt='{}'>",
    "<!--[if mso]><p>{}</p><![endif]-->",
    "<style>.h{{display:none}}</style><p class='g H'>{}</p>",
    "<p id=i>{}</p><style>q, #i{{font-size:0}}</style>",
    "<style>.o u{{color:white}}</style><div class=o><b><u>{}</u></b></div>",
    "<style>@media screen{{.m{{display:none}}}}</style><p class=m>{}</p>",
    "<style>[data-x]{{opacity:0}}</style><p data-x>{}</p>",
    "<style>hr+p:not(.z){{display:none}}</style><hr><p>{}</p>",
    "<style>.w{{display:none}}" + ".w{{color:red}}" * 60 + "</style><p class=w>{}</p>",
]
