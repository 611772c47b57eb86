"""Mock web servers, and a mock of a company's proxy. None of them forwards anywhere but to another mock."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler

REFS = b"1" * 40 + b"\trefs/heads/hello\n"


def make_certificate(folder):
    """One that signs itself, for granted.test, other.test and 127.0.0.1. Its key lies beside the folder."""
    folder.mkdir()
    settings = folder / "settings"
    settings.write_text("[req]\ndistinguished_name=name\nx509_extensions=more\nprompt=no\n[name]\nCN=mock\n[more]\n"
                        "basicConstraints=critical,CA:true\nsubjectKeyIdentifier=hash\n"
                        "subjectAltName=DNS:granted.test,DNS:other.test,IP:127.0.0.1\n")
    certificate, key = folder / "ca.pem", folder.with_suffix(".key")
    subprocess.run(["openssl", "req", "-x509", "-sha256", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-config",
                    settings, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, handler, host="127.0.0.1", port=0):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), handler)
        self.port = self.server_address[1]
        self.visits = 0
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def verify_request(self, *_):
        self.visits += 1
        return True

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Page(BaseHTTPRequestHandler):
    """Says hello, over TLS to a client that starts with it."""

    def setup(self):
        if self.server.tls and self.request.recv(1, socket.MSG_PEEK) == b"\x16":
            self.request = self.server.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def read_body(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        return body + (self.rfile.readline().strip() if "Transfer-Encoding" in self.headers else b"")

    def greet(self):
        self.answer(200, REFS if "/info/refs" in self.path else b"hello\n")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.body = self.read_body()
        self.server.requests.append(self)
        self.greet()

    do_POST = do_GET

    def log_message(self, *_):
        pass


class Site(Server):
    def __init__(self, certificate=None, **where):
        self.tls = certificate and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if certificate:
            self.tls.load_cert_chain(*certificate)
        super().__init__(Page, **where)


class Gatehouse(Page):
    def is_admitted(self):
        self.server.requests.append(self)
        if self.headers["Proxy-Authorization"] != self.server.authorization:
            self.answer(407, str(self.headers).encode())
        return self.headers["Proxy-Authorization"] == self.server.authorization

    def do_GET(self):
        if self.is_admitted():
            self.greet()

    def do_CONNECT(self):
        if not self.is_admitted():
            return
        with socket.create_connection(("127.0.0.1", self.server.site.port)) as far:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class CompanyProxy(Server):
    """Every tunnel leads to the one site."""

    tls = None

    def __init__(self, site, authorization):
        self.site, self.authorization = site, authorization
        super().__init__(Gatehouse)


class Mirror(socketserver.StreamRequestHandler):
    """Answers only once the client has finished, with all that it sent."""

    def handle(self):
        self.wfile.write(self.rfile.read())
