"""Stand-ins on loopback for the Hugging Face hub and for a SOCKS5 proxy."""

import hashlib
import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def _serving(server):
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def hub_of(folder):
    """Serves a snapshot of the hub's cache as any repository. `fetched` lists the files sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = folder / self.path.partition("/resolve/")[2].partition("/")[2]
            if not path.is_file():
                return self.send_error(404)
            self.send_response(200)
            self.send_header("X-Repo-Commit", folder.name)
            self.send_header("ETag", hashlib.sha256(path.name.encode()).hexdigest())
            self.send_header("Content-Length", str(path.stat().st_size))
            self.end_headers()
            if self.command == "GET":
                with suppress(ConnectionError):
                    self.wfile.write(path.read_bytes())
                    hub.fetched.append(path.name)
            return None

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    hub = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    hub.fetched, hub.url = [], f"http://127.0.0.1:{hub.server_port}"
    return _serving(hub)


def socks_proxy_to(port):
    """It connects only to that port of this machine. `asked` lists the ports that were wanted."""

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            read, client = self.rfile.read, self.connection
            read(read(2)[1])
            client.sendall(b"\5\0")
            read(4 if read(4)[3] == 1 else read(1)[0])
            proxy.asked.append(int.from_bytes(read(2)))
            with socket.create_connection(("127.0.0.1", port)) as target, suppress(OSError):
                client.sendall(b"\5\0\0\1" + bytes(6))
                other = {client: target, target: client}
                while data := (end := select.select([*other], [], [])[0][0]).recv(1 << 20):
                    other[end].sendall(data)

    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
    proxy.asked, proxy.url = [], f"socks5://127.0.0.1:{proxy.server_address[1]}"
    return _serving(proxy)
