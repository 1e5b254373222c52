"""A proxy that puts TLS in front of the dashboard, on loopback."""

import contextlib
import http.client
import http.server
import ssl
import threading
from urllib.parse import urlsplit


@contextlib.contextmanager
def tls_proxy(target, identity, *, passes_host):
    """Yields its address. Like many proxies, it may put the target's name in the Host header."""
    upstream = urlsplit(target).netloc

    class Forward(http.server.BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = dict(self.headers) | ({} if passes_host else {"Host": upstream})
            connection = http.client.HTTPConnection(upstream, timeout=20)
            with contextlib.closing(connection), contextlib.suppress(OSError):
                connection.request(self.command, self.path, body, headers)
                reply = connection.getresponse()
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = forward

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.path, identity.key_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()
