"""`advgame serve` as a process on a Unix socket, with aiospamc and with bare sockets."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import aiospamc
import pytest
from samples import mail_folders, message, write

import advgame
from advgame import InputError
from advgame.filter.decision_rule import DecisionRule
from advgame.serving.client import Client, Limits, Memory
from advgame.serving.live_model import LiveModel
from advgame.serving.protocol import Refusal, Request, decompressed
from advgame.serving.ruling import Ruling
from advgame.serving.workers import Pool

SPAM = message("cheap pills casino bonus free winner offer money click viagra")
HAM = message("lunch meeting agenda minutes confidentialword")
MAX_SIZE = 400_000
COMPRESS = b"\r\nCompress: zlib\r\n"
PROGRAM = (
    "import sys; from advgame.cli.main import main; code = main();"
    "assert 'torch' not in sys.modules; sys.exit(code)"
)


@dataclass
class Served:
    process: subprocess.Popen
    socket: str
    model: Path

    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(60)
        connection.connect(self.socket)
        return connection

    def ask(self, request):
        with self.connect() as connection:
            connection.sendall(request)
            return reply_on(connection)

    def call(self, method, *arguments, **options):
        return asyncio.run(method(*arguments, socket_path=self.socket, **options))


def reply_on(connection):
    connection.shutdown(socket.SHUT_WR)
    return b"".join(iter(lambda: connection.recv(65536), b""))


def request(raw, command="CHECK", version="1.5"):
    return f"{command} SPAMC/{version}\r\nContent-length: {len(raw)}\r\n\r\n".encode() + raw


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    root = tmp_path_factory.mktemp("serve")
    settings = ("tune=false", "baselines=false", f"output_dir={root}/run")
    return advgame.train(f"data.path={mail_folders(root / 'mail')}", *settings).model


@contextmanager
def serving(model, *options):
    with tempfile.TemporaryDirectory() as folder:  # pytest's paths are too long for a socket
        advgame.save(model, f"{folder}/model")
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(f"{folder}/s")
        arguments = ["serve", f"{folder}/model", "--socket", f"{folder}/s", "--workers", "1"]
        command = [sys.executable, "-c", PROGRAM, *arguments, *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
            try:
                assert b"Listening" in process.stderr.readline()
                yield Served(process, f"{folder}/s", Path(folder, "model"))
            finally:
                process.kill()


@pytest.fixture(scope="module")
def server(model):
    with serving(model, "--max-size", str(MAX_SIZE)) as served:
        yield served


def test_a_real_client_gets_every_command_answered(server, model):
    assert server.call(aiospamc.ping).message == "PONG"
    for raw, is_spam in ((SPAM, True), (HAM, False)):
        verdict = server.call(aiospamc.check, raw, compress=is_spam, user="someone").headers.spam
        assert verdict.value == is_spam
        assert verdict.score == pytest.approx(model.decision_function(raw)[0], abs=0.11)
        assert bool(server.call(aiospamc.report_if_spam, raw).body) == is_spam
    assert server.call(aiospamc.symbols, SPAM).body == b"ADVGAME_SPAM"
    assert b"meeting" in server.call(aiospamc.report, HAM).body
    processed = server.call(aiospamc.process, b"X-Spam-Flag: NO\n" + SPAM).body
    assert processed.startswith(b"X-Spam-Flag: YES\n") and processed.split(b"\n", 2)[2] == SPAM
    assert server.call(aiospamc.headers, SPAM).body == processed[: processed.index(b"\n\n") + 2]


def test_exims_version_gets_no_length(server):
    assert server.ask(request(SPAM, "REPORT", "1.2")).startswith(
        b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; "
    )


def test_rounding_leaves_a_score_on_its_side(model):
    score = model.decision_function(HAM)[0]
    for threshold, is_spam in ((score, False), (score - 1e-9, True)):
        rule = DecisionRule.of(replace(model, threshold=threshold), None, None)
        for decimals in (1, 3):
            shown = Ruling.on(HAM, rule, explain=False).figures(decimals)
            assert (float(shown[0]) >= float(shown[1])) == is_spam


def test_a_failure_is_never_a_verdict(server):
    bomb = zlib.compress(b"a" * 2 * MAX_SIZE)
    for bad, code in [
        (b"GET / HTTP/1.1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 5000, 76),
        (request(SPAM)[:-5], 76),
        (request(SPAM) + b"and more", 76),
        (request(zlib.compress(SPAM) + b"more").replace(b"\r\n", COMPRESS, 1), 76),
        (request(SPAM, "TELL"), 69),
        (request(b"a" * (MAX_SIZE + 1)), 75),
        (b"CHECK SPAMC/1.5\r\n\r\n" + b"a" * (MAX_SIZE + 1), 75),
        (request(bomb).replace(b"\r\n", COMPRESS, 1), 75),
        (request(b"\0binary"), 75),
    ]:
        reply = server.ask(bad)
        assert reply.startswith(b"SPAMD/1.5 %d " % code) and b"Spam:" not in reply
    assert b"Spam: True" in server.ask(request(SPAM + b" " * (MAX_SIZE - len(SPAM))))


def test_a_replaced_model_is_picked_up_and_a_damaged_one_is_not(server, model):
    shutil.copy(server.model, "original")
    try:
        with ThreadPoolExecutor(4) as clients, server.connect() as slow:
            slow.sendall(request(SPAM)[:60])
            replies = clients.map(server.ask, [request(SPAM)] * 60)
            advgame.save(replace(model, threshold=99.0), server.model)
            assert all(b"Spam: " in reply for reply in replies)
        assert b"False ; " in server.ask(request(SPAM))
        server.model.write_bytes(server.model.read_bytes()[:-9])
        assert b"/ 99.0\r" in server.ask(request(SPAM))
        server.model.unlink()
        assert b"/ 99.0\r" in server.ask(request(SPAM))
    finally:
        shutil.copy("original", server.model)
    assert b"True ; " in server.ask(request(SPAM))


def test_another_servers_socket_and_a_file_are_left_alone(server, cli, monkeypatch):
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    assert "another server" in cli("serve", server.model, "--socket", server.socket)[2]
    assert "a file is there" in cli("serve", server.model, "--socket", write("kept", "x"))[2]
    assert Path("kept").read_text() == "x"


def wait_until_refused(server):
    for _ in range(50):
        time.sleep(0.1)
        server.connect().close()


def test_it_limits_connections_and_finishes_its_requests_on_sigterm(model):
    with serving(model, "--max-connections", "2") as server:
        for _ in range(3):  # each of which gives its place back
            assert b"PONG" in server.ask(b"PING SPAMC/1.5\r\n\r\n")
            time.sleep(0.1)
        with server.connect() as first, server.connect() as second:
            for connection in (first, second):
                connection.sendall(request(HAM)[:-4])
            with server.connect() as third:
                assert b"75 EX_TEMPFAIL: too many connections" in third.recv(100)
            os.killpg(server.process.pid, signal.SIGTERM)  # as systemd does
            with pytest.raises(ConnectionRefusedError):  # so that a successor can start
                wait_until_refused(server)
            first.sendall(HAM[-4:])
            assert b"Spam: False" in reply_on(first)
            assert b" 76 " in reply_on(second)
        assert server.process.wait(60) == 0
        assert b"confidential" not in server.process.stderr.read()
        assert not Path(server.socket).exists()


def test_a_worker_that_runs_out_of_time_or_dies_is_replaced(model):
    pool, rule = Pool(1), DecisionRule.of(model, None, None)
    try:
        with pytest.raises(Refusal, match="too long"):
            pool.run(Ruling.on, SPAM * 2000, rule, False, deadline=0)
        pool._workers[0]._process.kill()
        pool._workers[0]._process.join()
        assert pool.run(Ruling.on, SPAM, rule, False, deadline=time.monotonic() + 60).is_spam
    finally:
        pool.close()


@pytest.mark.parametrize(("length", "cause"), [(50, "took too long"), (500, "too many large")])
def test_a_client_is_held_to_the_limits(length, cause):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"Content-length: 1000\r\n\r\n" + b"a" * length)
        client = Client(ours, Limits(timeout=0.2, large_size=100), Memory(200))
        with pytest.raises(Refusal, match=cause):
            client.read_message(Request("CHECK", 1.5))


def test_a_large_message_takes_its_size_once_and_gives_it_back(monkeypatch):
    monkeypatch.setattr("advgame.serving.client.BLOCK_BYTES", 100)
    memory = Memory(2000)
    for _ in range(2):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            theirs.sendall(b"Content-length: 1000\r\n\r\n" + b"a" * 1000)
            theirs.shutdown(socket.SHUT_WR)
            client = Client(ours, Limits(large_size=100), memory)
            assert client.read_message(Request("CHECK", 1.5)) == b"a" * 1000
            client.close()


def test_a_compressed_message_that_is_cut_short_is_refused():
    compressed = zlib.compress(SPAM)
    assert decompressed(compressed, abs) == SPAM
    with pytest.raises(Refusal, match="cut short"):
        decompressed(compressed[:-20], abs)


def test_a_model_that_is_overwritten_in_place_at_the_same_size_is_picked_up(model):
    old, new = Path("old"), Path("new")
    advgame.save(replace(model, threshold=98.0), old)
    advgame.save(replace(model, threshold=99.0), new)
    assert old.stat().st_size == new.stat().st_size
    os.utime(old, (0, 0))
    live = LiveModel(str(old), None, None, None)
    old.write_bytes(new.read_bytes())
    assert live.current().model.threshold == 99


def test_a_message_ends_at_its_content_length():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"Content-length: %d\r\n\r\n%b\r\n" % (len(HAM), HAM))
        assert Client(ours, Limits(), Memory(0)).read_message(Request("CHECK", 1.5)) == HAM


def test_a_model_that_takes_no_mail_is_not_served(model):
    advgame.save(model, "live")
    live = LiveModel("live", None, None, None)
    advgame.save(replace(model, schema=replace(model.schema, kind="svmlight", text=[])), "live")
    assert live.current().model.schema.kind == "mail"
    with pytest.raises(InputError, match="cannot score mail"):
        LiveModel("live", None, None, None)


def test_a_message_past_a_limit_is_flagged_and_the_limit_is_named(server):
    tag = b"<a %b>" % b" ".join(b"a%d" % k for k in range(600))
    reply = server.ask(request(b"Content-Type: text/html\n" + HAM + tag, "PROCESS"))
    assert b"X-Spam-Flag: YES" in reply
    assert b"tests=ADVGAME_SPAM,ADVGAME_LIMIT_ON_HTML_ATTRIBUTES\n" in reply


def test_ham_gets_no_flag_and_keeps_no_verdict_of_another(server):
    forged = b"X-Spam-Flag: YES\nX-Spam-Level: *****\nX-Spam-Score: 9\n"
    status, rest = server.call(aiospamc.process, forged + HAM).body.split(b"\n", 1)
    assert status.startswith(b"X-Spam-Status: No") and rest == HAM


def test_compressed_messages_are_charged_while_they_unpack():
    memory, packed = Memory(10_000_000), zlib.compress(bytes(60_000_000))
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(b"Compress: zlib\r\nContent-length: %d\r\n\r\n%b" % (len(packed), packed))
        tracemalloc.start()
        with pytest.raises(Refusal, match="too many large"):
            Client(ours, Limits(), memory).read_message(Request("CHECK", 1.5))
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < 15_000_000


def tell(server, raw, label):
    headers = f"Message-class: {label}\r\nSet: local" if label else "Remove: local"
    return server.ask(request(raw, "TELL").replace(b"\r\n", f"\r\n{headers}\r\n".encode(), 1))


@contextmanager
def learning(folder):
    program = "import advgame.serving.telling as t; t.BATCH_SECONDS = 0.2; " + PROGRAM
    with tempfile.TemporaryDirectory() as short:
        options = ["--socket", f"{short}/s", "--workers", "1", "--allow-tell", "--log-verdicts"]
        command = [sys.executable, "-c", program, "serve", folder, *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as process:
            try:
                assert b"Listening" in process.stderr.readline()
                yield Served(process, f"{short}/s", Path(folder, "model.safetensors"))
            finally:
                os.killpg(process.pid, signal.SIGKILL)


def test_the_first_day_from_an_empty_folder_through_a_crash_to_a_model():
    Path("run").mkdir()
    parcel = message("your parcel is held at the depot: settle the customs duty tonight")
    with learning("run") as server:
        assert server.call(aiospamc.symbols, parcel).body == b"ADVGAME_UNSURE,ADVGAME_UNTRAINED"
        assert b"DidSet: local" in tell(server, parcel, "spam")
        assert b"DidSet" not in tell(server, parcel, "spam")
        assert b" 76 " in tell(server, parcel, "other")
    with learning("run") as server:
        padded = b"Message-ID: <1@example.org>\n" + parcel + b" lunch meeting agenda"
        assert server.call(aiospamc.symbols, padded).body == b"ADVGAME_SPAM,ADVGAME_CAMPAIGN"
        logged = server.process.stderr.readline()
        assert re.match(rb"20\S+ <1@example.org> spam, .* by campaign\n", logged)
        assert b"DidRemove: local" in tell(server, parcel, None)
        assert server.process.stderr.readline().endswith(b" forgotten\n")
        assert b"Spam: False" in server.ask(request(padded))

        for file in Path(mail_folders(n=200)).glob("*/*"):
            tell(server, file.read_bytes(), "spam" if file.parent.name == "Spam" else "ham")
        next(line for line in server.process.stderr if b"Trained the first model" in line)
        assert server.call(aiospamc.symbols, SPAM).body == b"ADVGAME_SPAM"
        assert server.call(aiospamc.symbols, HAM).body == b"ADVGAME_HAM"


def test_a_model_with_too_little_ham_for_the_rate_is_unsure_while_it_learns(model):
    rule = DecisionRule.while_learning(model, fpr=0.0001, unsure_fpr=0.001)
    outcomes = [Ruling.on(raw, rule, explain=False).outcome.name for raw in (SPAM, HAM)]
    assert outcomes == ["UNSURE", "HAM"]
