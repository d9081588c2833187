"""The server's reply to each kind of request, in this process and without its workers."""

import logging
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from samples import mail_folders, message, write

import advgame
from advgame import InputError
from advgame.data.corrections.store import CorrectionStore
from advgame.filter.decision_rule import Decision, DecisionRule
from advgame.filter.senders import SenderLists
from advgame.serving.client import Client, Limits, Memory
from advgame.serving.headers import message_id, stamped
from advgame.serving.listening import tcp_socket, unix_socket
from advgame.serving.live_model import LiveModel
from advgame.serving.protocol import Refusal, Request
from advgame.serving.ruling import Ruling
from advgame.serving.server import Server
from advgame.serving.telling import Telling
from advgame.serving.workers import Pool, TookTooLong

SPAM = message("cheap pills casino bonus free winner offer money click viagra")
HAM = message("lunch meeting agenda minutes café")
AS_SPAM = "Message-class: spam\r\nSet: local\r\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    root = tmp_path_factory.mktemp("replies")
    settings = ("tune=false", "baselines=false", "target_fpr=0.1", f"output_dir={root}/run")
    return advgame.train(f"data.path={mail_folders(root / 'mail', n=120)}", *settings).model


class Inline:
    """A pool that scores in the calling thread."""

    def __init__(self):
        self.before = lambda: None
        self.n_jobs = 0

    def run(self, job, raw, rule, option, deadline):
        self.n_jobs += 1
        self.before()
        return job(raw, rule, option)


@pytest.fixture
def server(model):
    Path("run").mkdir()
    advgame.save(model, "run/model.safetensors")
    limits = Limits(timeout=10, large_size=1000, max_size=5000)
    server = Server(LiveModel("run", None, None, None), limits, 1, Telling(Path("run"), None))
    server._pool, server._large_pool = Inline(), Inline()
    return server


def request(raw, command="CHECK", headers="", version="1.5"):
    head = f"{command} SPAMC/{version}\r\n{headers}Content-length: {len(raw)}\r\n\r\n"
    return head.encode() + raw


def ask(server, sent, meanwhile=b""):
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(sent)
        if meanwhile:
            server._pool.before = lambda: (
                theirs.sendall(meanwhile),
                theirs.shutdown(socket.SHUT_WR),
            )
        else:
            theirs.shutdown(socket.SHUT_WR)
        server._serve(ours)
        return b"".join(iter(lambda: theirs.recv(65536), b""))


def stored():
    with closing(CorrectionStore(Path("run"))) as store:
        return [each.is_spam for each in store.corrections()]


@pytest.mark.parametrize(
    ("command", "version", "has_length"),
    [
        ("CHECK", "1.5", False),
        ("SYMBOLS", "1.2", False),
        ("SYMBOLS", "1.3", True),
        ("REPORT", "1.5", True),
        ("PROCESS", "1.2", True),
        ("HEADERS", "1.2", True),
    ],
)
def test_which_replies_have_a_length(server, command, version, has_length):
    head, _, body = ask(server, request(SPAM, command, version=version)).partition(b"\r\n\r\n")
    assert (b"Content-length: %d\r\n" % len(body) in head) == has_length
    assert bool(body) == (command != "CHECK")


@pytest.mark.parametrize("sent", [b"", b"SKIP SPAMC/1.5\r\n\r\n"])
def test_a_client_that_wants_nothing_gets_nothing(server, sent):
    assert ask(server, sent) == b""


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (request(SPAM, "SCORE"), "an unknown command"),
        (request(SPAM, headers="no colon\r\n"), "without a colon"),
        (request(SPAM, headers="Compress: lzma\r\n"), "an unknown compression"),
        (request(SPAM, headers="Compress: zlib\r\n"), "cannot be decompressed"),
        (b"CHECK SPAMC/1.5\r\nUser: sam\r\n", "cut short"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 3000 + b"\r\n" + SPAM, "headers are too long"),
        (request(SPAM, "TELL", "Set: local\r\n"), "must set spam or ham"),
        (request(SPAM, "TELL", "Message-class: spam\r\nSet: remote\r\n"), "must set spam or ham"),
        (request(SPAM, "TELL", f"{AS_SPAM}Remove: local\r\n"), "must set spam or ham"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_one_line_with_its_cause(server, sent, cause):
    [line] = ask(server, sent).decode().splitlines()
    assert line.startswith("SPAMD/1.5 76 EX_PROTOCOL") and cause in line
    assert stored() == []


def test_a_message_without_a_length_ends_with_the_stream(server):
    assert ask(server, b"PROCESS SPAMC/1.2\n\n" + SPAM).endswith(SPAM)


def test_a_length_above_the_limit_is_refused_before_the_message_comes(server):
    assert b"above the limit" in ask(server, b"CHECK SPAMC/1.5\r\nContent-length: 5001\r\n\r\n")


@pytest.mark.parametrize(("command", "headers"), [("CHECK", ""), ("TELL", AS_SPAM)])
def test_more_of_a_message_that_comes_while_it_is_scored_voids_it(server, command, headers):
    assert b"longer than" in ask(server, request(HAM, command, headers), meanwhile=b"pills")
    assert stored() == []


@pytest.mark.parametrize(("command", "headers"), [("CHECK", ""), ("TELL", AS_SPAM)])
def test_only_a_large_message_goes_to_the_workers_for_those(server, command, headers):
    for size in (1000, 1001, 1002):
        ask(server, request(HAM.ljust(size), command, headers))
    assert (server._pool.n_jobs, server._large_pool.n_jobs) == (1, 2)


@pytest.mark.parametrize(("seconds", "reply"), [(6, b"LIMIT_ON_TIME"), (4, b"75 EX_TEMPFAIL")])
def test_a_slow_message_is_flagged_unless_it_had_to_wait(server, seconds, reply):
    def time_out():
        raise TookTooLong(seconds)

    server._pool.before = time_out
    assert reply in ask(server, request(HAM, "SYMBOLS"))


def test_an_error_quotes_nothing_of_the_message(server, caplog):
    server._pool.before = lambda: int("confidential")
    reply = ask(server, request(HAM)).decode()
    assert "75 EX_TEMPFAIL" in reply and "confidential" not in reply + caplog.text


def test_reports_are_stored_and_confirmed_once(server):
    steps = [
        (AS_SPAM, b"DidSet: local\r\n", [True]),
        (AS_SPAM, b"", [True]),
        ("Message-class: HAM\r\nSet: local, remote\r\n", b"DidSet: local\r\n", [False]),
        ("Remove: local\r\n", b"DidRemove: local\r\n", []),
        ("Remove: local\r\n", b"", []),
    ]
    for headers, confirmation, labels in steps:
        reply = ask(server, request(HAM, "TELL", headers))
        assert reply == b"SPAMD/1.1 0 EX_OK\r\n%b\r\n" % confirmation
        assert stored() == labels
    assert b" 75 " in ask(server, request(b" \n", "TELL", AS_SPAM)) and stored() == []


def test_only_a_report_that_the_model_got_wrong_is_a_mistake(server):
    for raw in (SPAM, HAM):
        ask(server, request(raw, "TELL", AS_SPAM))
    with closing(CorrectionStore(Path("run"))) as store:
        assert [each.was_mistake for each in store.corrections()] == [False, True]


def test_an_overruled_verdict_says_so(server):
    for raw, label, symbols in (
        (HAM, "spam", b"ADVGAME_SPAM,ADVGAME_CAMPAIGN"),
        (SPAM, "ham", b"ADVGAME_HAM,ADVGAME_CORRECTION"),
    ):
        ask(server, request(raw, "TELL", f"Message-class: {label}\r\nSet: local\r\n"))
        assert ask(server, request(raw, "SYMBOLS")).endswith(symbols)


def test_a_report_is_ascii_and_names_words():
    report = Ruling(Decision.HAM, -1.0, 0.5, "text", reasons=[("café", -0.25)]).report()
    assert report == b"advgame: ham, -1.000 against 0.500, by text\n  -0.250 caf\\xe9\n"


@pytest.mark.parametrize("logs_verdicts", [False, True])
def test_verdicts_are_logged_only_on_request(server, caplog, monkeypatch, logs_verdicts):
    monkeypatch.setattr(logging.getLogger("advgame"), "propagate", True)
    server.logs_verdicts = logs_verdicts
    with caplog.at_level(logging.INFO, "advgame"):
        ask(server, request(b"Message-ID: <1@a>\n" + HAM, "TELL", AS_SPAM))
    assert ("<1@a> reported as spam" in caplog.text) == logs_verdicts


def test_a_messages_id_comes_from_its_headers_alone():
    assert message_id(b"message-id:\n <a@b>\x1b[2J\n\nbody") == "<a@b>"
    assert message_id(b"To: a\n\nMessage-ID: <a@b>\n") == "-"


def test_a_client_that_sends_no_head_is_dropped_early(monkeypatch):
    monkeypatch.setattr("advgame.serving.client.HEAD_SECONDS", 0)
    ours, theirs = socket.socketpair()
    with ours, theirs, pytest.raises(Refusal, match="took too long"):
        theirs.sendall(b"PING SPAMC/1.5\r\n")
        Client(ours, Limits(timeout=60), Memory(0)).read_line()


def test_large_messages_share_the_memory_and_count_twice():
    memory = Memory(5000)

    def read():
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(b"Content-length: 1000\r\n\r\n" + b"a" * 1000)
        client = Client(ours, Limits(large_size=100), memory)
        client.read_message(Request("CHECK", 1.5))
        return client

    first, _ = read(), read()
    with pytest.raises(Refusal, match="too many large"):
        read()
    first.close()
    read()
    with pytest.raises(Refusal, match="too many large"):
        read()


def test_a_request_waits_for_a_worker_only_until_its_deadline():
    with pytest.raises(Refusal, match="no worker was free"):
        Pool(0).run(Ruling.on, HAM, DecisionRule(None), False, time.monotonic())


@pytest.mark.parametrize(
    ("rates", "cause"),
    [((1.0, None), "between 0 and 1"), ((None, 0.0), "between 0 and 1"), ((0.2, 0.2), "above")],
)
def test_rates_are_checked_also_before_the_first_model(rates, cause):
    Path("run").mkdir()
    with pytest.raises(InputError, match=cause):
        LiveModel("run", *rates, None, is_learning=True)


def test_a_new_model_is_held_to_the_same_rates_and_keeps_the_lists(model):
    advgame.save(model, "live")
    lists = (write("allow", "firm.example"), write("block", "shop.test"))
    live = LiveModel("live", 0.2, 0.4, None, lists)
    advgame.save(replace(model, threshold=99.0), "live")
    write("allow", "other.example")
    rule = live.current()
    assert (rule.threshold, rule.unsure_threshold) == tuple(
        model.at_fpr(rate).threshold for rate in (0.2, 0.4)
    )
    assert (rule.senders.allowed, rule.senders.blocked) == ({"other.example"}, {"shop.test"})
    assert live.current() is rule


def test_a_socket_has_its_mode_and_spares_a_successor():
    path = Path("s")
    with unix_socket(path, 0o640):
        assert path.stat().st_mode & 0o777 == 0o640
    assert not path.exists()
    with unix_socket(path, 0o600), socket.socket(socket.AF_UNIX) as successor:
        path.rename("old")
        successor.bind("s")
    assert path.is_socket()


def test_a_port_in_use_is_named():
    with tcp_socket("127.0.0.1", 0) as first:
        port = first.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1, port {port}"):
            tcp_socket("127.0.0.1", port)


def test_each_batch_of_reports_is_folded_once_even_if_that_fails(server, monkeypatch):
    class Looks(threading.Event):
        """Stops after six looks, with a report before the second and before the fifth."""

        count = 0

        def wait(self, _):
            self.count += 1
            if self.count in (2, 5):
                ask(server, request(message(f"pitch{self.count}"), "TELL", AS_SPAM))
            return self.count > 6

    folded_at, counted = [], []
    monkeypatch.setattr(server.telling._teacher, "read_background", lambda: counted.append(1))
    monkeypatch.setattr(Telling, "_fold", lambda _, looks: folded_at.append(looks.count))
    server.telling.keep_folding(Looks())
    assert folded_at == [2, 5] and len(counted) == 2


def test_a_long_reply_is_sent_whole(server):
    server = Server(server.model, Limits(max_large_bytes=0), 1)
    server._large_pool = Inline()
    raw = HAM + b" " * 2_000_000
    ours, theirs = socket.socketpair()
    with ThreadPoolExecutor(1) as threads, theirs:
        threads.submit(server._serve, ours)
        theirs.sendall(request(raw, "PROCESS"))
        reply = b"".join(iter(lambda: theirs.recv(65536), b""))
    assert reply.endswith(raw)


def test_a_report_if_spam_names_words(server):
    assert b"casino" in ask(server, request(message("casino bonus " * 9), "REPORT_IFSPAM"))


@pytest.mark.parametrize(
    "name", ["Flag", "Status", "Level", "Score", "Score-Int", "Bar", "Report", "Checker-Version"]
)
def test_each_verdict_of_another_is_removed(name):
    assert stamped(f"X-Spam-{name}: no\nTo: a\n\n".encode(), ["A: b"]) == b"A: b\nTo: a\n\n"


def test_a_spaced_from_header_is_no_postmark():
    assert stamped(b"From : a@b\n\n", ["A: b"]) == b"A: b\nFrom : a@b\n\n"


def test_unsure_mail_gets_no_flag():
    [status] = Ruling.on(HAM, DecisionRule(None), explain=False).headers()
    assert status.startswith("X-Spam-Status: Unsure,")


@pytest.mark.parametrize("threshold", [-9.0, 9.0])
def test_a_listed_sender_overrules_any_threshold(model, threshold):
    senders = SenderLists.read(None, write("block", "shop.test"))
    rule = replace(
        DecisionRule.of(replace(model, threshold=threshold), None, None), senders=senders
    )
    ruling = Ruling.on(b"From: a@shop.test\n\nlunch", rule, explain=False)
    assert ruling.symbols == "ADVGAME_SPAM,ADVGAME_BLOCKED" and ruling.score > threshold


def test_only_a_learning_server_takes_a_model_with_too_little_ham(server):
    assert not LiveModel("run", 1e-4, None, None, is_learning=True).current().may_flag
    with pytest.raises(InputError, match="cannot support"):
        LiveModel("run", 1e-4, None, None)


def test_the_background_fit_is_given_the_users_learner(server):
    assert Telling(Path("run"), "my.Net")._command[-3:] == ["--fold", "--learner", "my.Net"]


def test_a_worker_that_is_stopped_reports_its_time_and_is_replaced():
    pool, rule = Pool(1), DecisionRule(None)
    try:
        pool.warm_up(rule)
        with pytest.raises(TookTooLong) as late:
            pool.run(select.select, [], [], [], time.monotonic() + 0.2)
        assert 0 < late.value.seconds <= 0.2
        assert pool.run(Ruling.on, HAM, rule, False, time.monotonic() + 60).decider == "untrained"
    finally:
        pool.close()
