"""`advgame serve`."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from advgame.cli.arguments import Parser, add_learner, add_rates, add_senders, learner_class
from advgame.errors import InputError
from advgame.filter.file import learning_folder
from advgame.serving.client import Limits
from advgame.serving.listening import tcp_socket, unix_socket
from advgame.serving.live_model import LiveModel
from advgame.serving.server import Server
from advgame.serving.telling import Telling

SPAMD_PORT = 783
LOOPBACK = "127.0.0.1"
SOCKET_MODE = "660"
DEFAULT_WORKERS = min(max(os.cpu_count() or 1, 2), 4)


def run(arguments: Sequence[str]) -> int:
    args = _parser().parse_args(arguments)
    for name in ("workers", "timeout", "max_size", "max_connections"):
        if not 0 < getattr(args, name) < float("inf"):
            raise InputError(f"--{name.replace('_', '-')} must be a number above 0")
    if args.socket is not None and args.host is not None:
        raise InputError("--host goes with --port, and not with --socket")
    limits = Limits(args.max_size, args.timeout, args.max_connections)
    folder = learning_folder(args.model) if args.allow_tell else None
    rates = (args.fpr, args.unsure_fpr)
    lists = (args.allow, args.block)
    model = LiveModel(args.model, *rates, learner_class(args.learner), lists, args.allow_tell)
    telling = None if folder is None else Telling(folder, args.learner)
    server = Server(model, limits, args.workers, telling, args.log_verdicts)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: server.stopping.set())
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a new model is picked up without it
    listening = (
        tcp_socket(args.host or LOOPBACK, args.port)
        if args.socket is None
        else unix_socket(args.socket, args.socket_mode)
    )
    with listening as listener:
        server.run(listener)
    return 0


def _parser() -> Parser:
    parser = Parser("advgame serve", description="Answer spamc, Exim and milters as spamd does.")
    parser.add_argument("model", metavar="MODEL", help="a model file, or the folder of a run")
    address = parser.add_mutually_exclusive_group()
    address.add_argument("--socket", type=Path, metavar="PATH", help="listen on a Unix socket")
    address.add_argument("--port", type=int, default=SPAMD_PORT, metavar="N", help="default: 783")
    parser.add_argument("--host", help=f"default: {LOOPBACK}. The protocol has no passwords")
    parser.add_argument("--allow-tell", action="store_true", help="take spamc -L's corrections")
    parser.add_argument("--log-verdicts", action="store_true", help="log a line for each message")
    add_rates(parser)
    add_senders(parser)
    add_learner(parser)
    defaults = Limits()
    for option, kind, default, meaning in (
        ("--socket-mode", octal_mode, SOCKET_MODE, "the socket's permissions"),
        ("--workers", int, DEFAULT_WORKERS, "processes that score ordinary messages"),
        ("--timeout", float, defaults.timeout, "seconds to receive and score a message"),
        ("--max-size", int, defaults.max_size, "bytes in a message"),
        ("--max-connections", int, defaults.max_connections, "clients at once"),
    ):
        help_text = f"{meaning} (default: %(default)s)"
        parser.add_argument(option, type=kind, default=default, metavar="N", help=help_text)
    return parser


def octal_mode(text: str) -> int:
    """Read permissions such as 660. argparse names this function in its error."""
    return int(text, 8) & 0o777
