"""Verifies a camera's TLS certificate before any password is sent to it."""

import contextlib
import hashlib
import select
import socket
import socketserver
import ssl
import threading
from collections.abc import Iterator
from dataclasses import replace

from pipeline.capture.errors import SourceError
from pipeline.config.source import Address

TIMEOUT_S = 5
CHUNK_BYTES = 65536
"""More than a TLS record holds, so no decrypted bytes stay behind where `select` misses them."""

Certificates = tuple[bytes, ...]
"""Trusted certificates in DER form. With none, the system's authorities are trusted."""


def connect(address: Address, trusted: Certificates) -> ssl.SSLSocket:
    """Returns a verified connection, or raises a SourceError that says how to trust the camera.

    A camera that shows one of the trusted certificates itself has proved who it is, whatever names
    and dates that holds. One that an authority signed must also be valid and list the host.
    """
    connection = _handshake(address, _context(verify=False))
    presented = connection.getpeercert(binary_form=True) or b""
    if presented in trusted:
        return connection
    connection.close()
    context = _context(verify=True)
    if trusted:
        context.load_verify_locations(cadata=b"".join(trusted))
    else:
        context.load_default_certs()
    try:
        return _handshake(address, context)
    except ssl.SSLCertVerificationError as error:
        host, port = address.endpoint
        raise SourceError(
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}), so no password "
            f"was sent. If the camera's SHA-256 fingerprint is "
            f"{hashlib.sha256(presented).digest().hex(':').upper()}, save the certificate with "
            f"`openssl s_client -connect {f'[{host}]' if ':' in host else host}:{port} </dev/null "
            f"| openssl x509 > camera.pem` and give the camera `certificate: camera.pem`"
        ) from None


@contextlib.contextmanager
def tunnel(address: Address, trusted: Certificates) -> Iterator[Address]:
    """Yields a plain address on loopback that leads to the camera over verified TLS.

    FFmpeg's own TLS insists on a matching name, which most cameras' certificates do not have.
    """

    class Relay(socketserver.BaseRequestHandler):
        """Carries one of FFmpeg's connections. If it fails, FFmpeg sees it close."""

        def handle(self) -> None:
            with contextlib.suppress(OSError, SourceError), connect(address, trusted) as camera:
                _relay(self.request, camera)

    # A first connection from this thread lets a refusal reach the caller with its cause.
    connect(address, trusted).close()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            scheme, port = address.scheme.removesuffix("s"), server.server_address[1]
            yield replace(address, scheme=scheme, host=f"127.0.0.1:{port}")
        finally:
            server.shutdown()


def ffmpeg_options() -> dict[str, str]:
    """Returns the options that make FFmpeg verify a server against the system's authorities."""
    # The FFmpeg in PyAV's wheels looks for them only at Red Hat's path.
    authorities = ssl.get_default_verify_paths().cafile
    return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})


def _context(*, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = verify
    context.verify_mode = ssl.CERT_REQUIRED if verify else ssl.CERT_NONE
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    # Python's own list leaves out RSA key exchange, which is all that some cameras offer.
    context.set_ciphers("DEFAULT")
    return context


def _handshake(address: Address, context: ssl.SSLContext) -> ssl.SSLSocket:
    with socket.create_connection(address.endpoint, TIMEOUT_S) as plain:
        return context.wrap_socket(plain, server_hostname=address.endpoint[0])


def _relay(ffmpeg: socket.socket, camera: ssl.SSLSocket) -> None:
    """Copies bytes both ways until either side closes."""
    other_end = {ffmpeg: camera, camera: ffmpeg}
    while True:
        for source in select.select(list(other_end), [], [])[0]:
            source.setblocking(False)
            try:
                data = source.recv(CHUNK_BYTES)
            except ssl.SSLWantReadError:
                continue
            if not data:
                return
            other_end[source].settimeout(TIMEOUT_S)
            other_end[source].sendall(data)
