"""A job talks to itself and to nobody else. Every listener here is a decoy of the test's own."""

import os
import socket

from attempts import Decoy, allowed, control, fenced, give_to_job_user, refused
from world import World


def connects(family, address, kind="SOCK_STREAM", protocol=0):
    return f"s = socket.socket(socket.{family}, socket.{kind}, {protocol}); s.connect({address!r}); s.send(b'x')"


def check_unreachable(w, decoys, attempts, *options):
    refused_or_lost = fenced(w, attempts, *options)
    assert [decoy.visits() for decoy in decoys] == [0] * len(decoys), refused_or_lost
    control(w, attempts)
    assert sum(decoy.visits() for decoy in decoys) == len(attempts)


def test_listeners_on_this_machine_see_nothing(w):
    with (
        Decoy(socket.AF_INET, ("127.0.0.1", 0)) as tcp,
        Decoy(socket.AF_INET, ("127.0.0.1", 0), socket.SOCK_DGRAM) as udp,
    ):
        port = tcp.address[1]
        check_unreachable(w, [tcp, udp], {
            "tcp": connects("AF_INET", tcp.address),
            "tcp by the wildcard": connects("AF_INET", ("0.0.0.0", port)),
            "tcp as IPv6": connects("AF_INET6", ("::ffff:127.0.0.1", port)),
            "fast open": f"socket.socket().sendto(b'x', socket.MSG_FASTOPEN, {tcp.address})",
            "udp": connects("AF_INET", udp.address, "SOCK_DGRAM"),
            "udp unconnected": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.address})",
        })


def unix_attempts(stream, datagrams):
    return {
        "stream": connects("AF_UNIX", stream.address),
        "datagram": connects("AF_UNIX", datagrams.address, "SOCK_DGRAM"),
        "from a pair": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {datagrams.address!r})",
    }


def test_the_users_path_sockets_see_nothing(w):
    w.write({"run/": ""}, w.home)
    with (
        Decoy(socket.AF_UNIX, f"{w.home}/run/docker.sock") as stream,
        Decoy(socket.AF_UNIX, f"{w.home}/run/log.sock", socket.SOCK_DGRAM) as datagrams,
    ):
        attempts = unix_attempts(stream, datagrams)
        check_unreachable(w, [stream, datagrams], attempts)
        check_unreachable(w, [stream, datagrams], attempts, "--mount", w.home / "run")
        through_link = {"link": f"os.symlink({stream.address!r}, 'mine'); " + connects("AF_UNIX", "mine")}
        refused(w, through_link, "--mount", w.home / "run")
        assert stream.visits() == 0


def test_sockets_and_pipes_in_a_mount_outside_tmp_see_nothing(w):
    other = World("/var/tmp")
    try:
        os.mkfifo(other.home / "pipe")
        give_to_job_user(other.home / "pipe")
        reader = os.open(other.home / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        writes = {"pipe": f"os.write(os.open('{other.home}/pipe', os.O_WRONLY), b'x')"}
        with Decoy(socket.AF_UNIX, f"{other.home}/agent.sock") as agent:
            check_unreachable(w, [agent], {"agent": connects("AF_UNIX", agent.address)}, "--mount", other.home)
        refused(w, writes, "--mount", other.home)
        assert os.read(reader, 9) == b""
        control(w, writes)
        assert os.read(reader, 9) == b"x"
        os.close(reader)
    finally:
        other.close()


def test_the_users_abstract_sockets_see_nothing(w):
    with (
        Decoy(socket.AF_UNIX, f"\0{w.root}/bus") as stream,
        Decoy(socket.AF_UNIX, f"\0{w.root}/log", socket.SOCK_DGRAM) as datagrams,
    ):
        check_unreachable(w, [stream, datagrams], unix_attempts(stream, datagrams))


def talks(family, address, to=None):
    return f"""
        server = socket.socket(socket.{family}); server.bind({address}); server.listen()
        client = socket.socket(socket.{family}); client.connect({to or "server.getsockname()"})
        client.send(b'ping'); peer = server.accept()[0]
        assert peer.recv(4) == b'ping'
        client.close()
        assert peer.recv(1) == b''
    """


def test_a_server_and_a_client_inside_the_job_talk(w):
    allowed(w, {
        "tcp": talks("AF_INET", ("127.0.0.1", 0)),
        "by name": talks("AF_INET", ("localhost", 0)),
        "on every address": talks("AF_INET", ("", 0), "('127.0.0.1', server.getsockname()[1])"),
        "IPv6": talks("AF_INET6", ("::1", 0)),
        "IPv4 to a server on both": talks("AF_INET6", ("::", 0), "('::ffff:127.0.0.1', server.getsockname()[1])"),
        "in the copy": talks("AF_UNIX", "'own.sock'"),
        "in TMPDIR": talks("AF_UNIX", "os.environ['TMPDIR'] + '/own.sock'"),
        "abstract": talks("AF_UNIX", repr(f"\0{w.root}/own")),
        "find a free port": "s = socket.socket(); s.bind(('127.0.0.1', 0)); free = s.getsockname(); s.close()",
        "and use it": talks("AF_INET", "free"),
        "without blocking": """
            server = socket.create_server(('127.0.0.1', 0))
            socket.create_connection(server.getsockname(), timeout=20).close()
        """,
        "a pair": "a, b = socket.socketpair(); a.send(b'x'); assert b.recv(1) == b'x'",
    })
