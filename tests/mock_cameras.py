"""Small cameras on 127.0.0.1, for what a real RTSP server cannot be made to do."""

import hashlib
import re
import ssl
import subprocess
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import cv2
import numpy as np

from tests.programs import require

HASHES = {"MD5": hashlib.md5, "SHA-256": hashlib.sha256, "SHA-1": hashlib.sha1}
JPEG = cv2.imencode(".jpg", np.full((48, 64, 3), 128, np.uint8))[1].tobytes()


def make_certificate(stem, name, other_names=None):
    """A self-signed certificate and its key. `other_names` is as in IP:127.0.0.1."""
    certificate, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name}"
    request += f" -addext subjectAltName={other_names}" if other_names else ""
    command = [require("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return certificate, key


class MockCamera(ThreadingTCPServer):
    """Sends Motion JPEG over HTTP. Over RTSP it checks the login, and then has no stream.

    `digests` are those that it offers, in order. A context manager.
    """

    daemon_threads = True

    def __init__(self, password=None, digests=("MD5",), certificate=None, interval_s=0.05):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.password, self.digests, self.interval_s = password, digests, interval_s
        self.port, self.failed_logins, self.closed = self.server_address[1], 0, threading.Event()
        self.list_pictures = lambda: iter(lambda: JPEG, None)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := self.rfile.readline().decode().split():
                method, path, self.protocol = request
                lines = iter(lambda: self.rfile.readline().decode().strip(), "")
                self.headers = dict(line.split(": ", 1) for line in lines)
                if method == "OPTIONS":
                    self.answer("200 OK")
                elif not self.is_allowed(method):
                    offer = 'WWW-Authenticate: Digest realm="cam", nonce="n", algorithm={}'
                    offers = map(offer.format, self.server.digests)
                    self.answer("401 Unauthorized", "Content-Length: 0", *offers)
                elif method == "GET":
                    return self.send_pictures(path)
                else:
                    self.answer("404 Not Found")
        return None

    def is_allowed(self, method):
        if self.server.password is None or "Authorization" not in self.headers:
            return self.server.password is None
        given = dict(re.findall(r'(\w+)="?([^",]*)', self.headers["Authorization"]))
        algorithm = given.get("algorithm", "MD5")

        def digest(*parts):
            return HASHES[algorithm](":".join(parts).encode()).hexdigest()

        secret = digest(given["username"], "cam", self.server.password)
        is_right = given["response"] == digest(secret, "n", digest(method, given["uri"]))
        self.server.failed_logins += not is_right
        return is_right

    def answer(self, status, *headers, body=b""):
        lines = [f"{self.protocol} {status}", f"CSeq: {self.headers.get('CSeq', 0)}", *headers]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + body)

    def send_pictures(self, path):
        """The path may ask for a `snapshot`, a `page`, or parts with `no-length`."""
        for word, kind, body in ("snapshot", "image/jpeg", JPEG), ("page", "text/html", b"<p>Hi"):
            if word in path:
                self.answer("200 OK", f"Content-Type: {kind}", body=body)
                return
        self.answer("200 OK", "Content-Type: multipart/x-mixed-replace; boundary=frame")
        password = self.server.password
        for jpeg in self.server.list_pictures():
            length = "" if "no-length" in path else f"Content-Length: {len(jpeg)}\r\n"
            head = f"--frame\r\nContent-Type: image/jpeg\r\n{length}\r\n"
            self.wfile.write(head.encode() + jpeg + b"\r\n")
            if self.server.closed.wait(self.server.interval_s) or self.server.password != password:
                return
