"""The server's socket."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from advgame.errors import InputError

BACKLOG = 1024


@contextmanager
def unix_socket(path: Path, mode: int) -> Iterator[socket.socket]:
    """Listen at `path`. A dead server's socket there is replaced, and nothing else is."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
            else:
                raise InputError(f"another server is listening at {path}")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(path))
        except OSError as error:
            cause = "a file is there" if path.exists() else error.strerror or error
            raise InputError(f"cannot listen at {path}: {cause}") from error
        inode = path.stat().st_ino
        try:
            path.chmod(mode)  # nobody can connect before `listen`
            listener.listen(BACKLOG)
            yield listener
        finally:
            if path.is_socket() and path.stat().st_ino == inode:  # and not a successor's
                path.unlink()


def tcp_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error
