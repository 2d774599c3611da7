"""As much of Cloud Storage's JSON API as its client, gcsfs and TensorStore use, on loopback."""

import base64
import contextlib
import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import google_crc32c


@contextlib.contextmanager
def serve():
    """Yields the objects of the one bucket, `bucket`, and the variables that lead clients to it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.objects, server.generations = {}, itertools.count(1)
        server.lock = threading.Lock()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        variables = dict.fromkeys(
            ("GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"), host
        )
        variables |= {
            "STORAGE_EMULATOR_HOST": f"http://{host}",
            "TENSORSTORE_GCS_HTTP_URL": f"http://{host}",
            "TENSORSTORE_GCS_BACKEND": "gcs",
            "GOOGLE_AUTH_TOKEN_FOR_TESTING": "none",
            "NO_GCE_CHECK": "true",
            "FSSPEC_GCS": '{"token": "anon"}',
            "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
        }
        yield server.objects, variables
        server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            if found := re.search("/b/bucket(/o/?(.*))?$", url.path):
                status, content, headers = self.route(
                    found[1], unquote(found[2] or ""), query, body
                )
            else:
                status, content, headers = 404, b"", {}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def route(self, about_objects, name, query, body):
        objects = self.server.objects
        if not about_objects:
            return 200, {"name": "bucket"}, {}
        if self.command == "GET" and not name:
            return 200, self.listing(query.get("prefix", ""), query.get("delimiter")), {}
        if query.get("uploadType") == "resumable":
            name = query.get("name") or json.loads(body)["name"]
            place = f"http://{self.headers['Host']}/upload/storage/v1/b/bucket/o?name={name}"
            return 200, b"", {"Location": place}
        if query.get("uploadType") == "multipart":
            boundary = b"--" + self.headers.get_param("boundary").encode()
            about, body = (
                re.fullmatch(rb"(?s).*?\r?\n\r?\n(.*?)\r?\n", part)[1]
                for part in body.split(boundary)[1:3]
            )
            name = json.loads(about)["name"]
        name = name or query["name"]
        generation, content = objects.get(name, (0, b""))
        if self.command in ("GET", "DELETE") and not generation:
            return 404, b"", {}
        if int(query.get("ifGenerationMatch", generation)) != generation:
            return 412, b"", {}
        if self.command == "DELETE":
            del objects[name]
            return 204, b"", {}
        if self.command != "GET":
            objects[name] = next(self.server.generations), body
        return self.media(generation, content) if query.get("alt") == "media" else self.about(name)

    def media(self, generation, content):
        headers = {"x-goog-generation": generation}
        if not (wanted := re.match(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))):
            return 200, content, headers
        first, last = int(wanted[1]), min(int(wanted[2] or len(content)), len(content) - 1)
        headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
        return 206, content[first : last + 1], headers

    def about(self, name):
        generation, content = self.server.objects[name]
        numbers = {"generation": str(generation), "size": str(len(content))}
        checksum = {"crc32c": base64.b64encode(google_crc32c.Checksum(content).digest()).decode()}
        return 200, {"name": name, "bucket": "bucket", **numbers, **checksum}, {}

    def listing(self, prefix, delimiter):
        names = sorted(name for name in self.server.objects if name.startswith(prefix))
        deeper = [name for name in names if delimiter and delimiter in name[len(prefix) :]]
        return {
            "items": [self.about(name)[1] for name in names if name not in deeper],
            "prefixes": sorted({name[: name.index("/", len(prefix)) + 1] for name in deeper}),
        }

    def log_message(self, *_):
        pass
