import logging

from advgame.system.progress import progress


def test_plain_lines_count_each_item_once(monkeypatch, capsys, caplog):
    caplog.set_level(logging.INFO, "advgame")
    seconds = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: seconds[0])
    for _ in progress(range(100), "Work", "items"):
        seconds[0] += 1
    assert capsys.readouterr().err.splitlines() == [
        "Work: 5% after 00:05, about 01:35 left",
        "Work: 35% after 00:35, about 01:05 left",
        "Work: 65% after 01:05, about 00:35 left",
        "Work: 95% after 01:35, about 00:05 left",
    ]


def test_a_bar_within_another_prints_plain_lines(monkeypatch, capsys, caplog):
    caplog.set_level(logging.INFO, "advgame")
    seconds = [0]
    monkeypatch.setattr("tqdm.std.time", lambda: seconds[0])
    for _ in progress(range(1), "Outer", "items"):
        for _ in progress(range(10), "Inner", "items"):
            seconds[0] += 1
    assert capsys.readouterr().err.splitlines() == [
        "Inner: 50% after 00:05, about 00:05 left",
        "Outer: 100% after 00:10, about 00:00 left",
    ]
