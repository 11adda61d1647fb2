"""A REST catalog's front, with what Iceberg's test server lacks and real services have."""

import hashlib
import json
import re
import secrets
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from devkit.rest_backends import Answer, Backend, refusal
from devkit.server import HOST

CLIENT_ID = "freshet-client"
CLIENT_SECRET = "s3cret/with+signs&=9d41"
PAGE_SIZE = 2
# As S3 Tables gives it: an ARN, escaped.
PREFIX = "arn%3Aaws%3As3tables%3Aus-east-1%3A111122223333%3Abucket%2Flake"


class Gateway:
    """Always has a prefix, small pages and ETags. Its attributes turn on the rest."""

    def __init__(self, backend: Backend, tls: ssl.SSLContext | None = None) -> None:
        self.backend = backend
        self.token_seconds: int | None = None
        """If set, requests need a token, and new ones last this long."""
        self.tokens: dict[str, float] = {}
        """When each expires."""
        self.token_requests: list[dict[str, str]] = []
        self.signer: tuple[Credentials, str, str] | None = None
        """If set, requests need a signature by these credentials, for this service and region."""
        self.vend: Callable[[str], dict[str, Any]] | None = None
        """From a table's location, more members for the answer to a client that asks."""
        self.restrict: Callable[[str, str, Any], Answer | None] = lambda *_: None
        """May answer in the backend's place."""
        self.config: dict[str, Any] = {}
        """More members for the configuration."""
        self._server = ThreadingHTTPServer((HOST, 0), self._handler())
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.uri = f"{'https' if tls else 'http'}://{HOST}:{self._server.server_port}/api"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with suppress(ConnectionError):
                    super().handle()

            def do_GET(self) -> None:
                content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, body = answer(self.command, self.path, self.headers, content)
                location = self.command == "GET" and body.get("metadata-location")
                etag = location and f'W/"{hashlib.sha256(location.encode()).hexdigest()}"'
                if etag and etag == self.headers["If-None-Match"]:
                    status, body = 304, None
                text = b"" if body is None else json.dumps(body).encode()
                self.send_response(status)
                if etag:
                    self.send_header("ETag", etag)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

            do_POST = do_DELETE = do_GET  # noqa: N815 (the base class looks for these names)

            def log_message(self, *_: Any) -> None:
                pass

        return Handler

    def _answer(self, method: str, url: str, headers: Message, content: bytes) -> Answer:
        if url == "/api/v1/oauth/tokens":
            return self._issue_token(dict(parse_qsl(content.decode())))
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if self.token_seconds and self.tokens.get(token, 0) < time.monotonic():
            return refusal(401, "NotAuthorizedException", f"The token {token} is not valid")
        if self.signer and not _is_signed(self.signer, method, url, headers, content):
            return 403, {"message": "The request signature does not match"}
        if url.startswith("/api/v1/config"):
            status, config = self.backend("GET", "config", None)
            prefixes = {"defaults": {"prefix": "unused"}, "overrides": {"prefix": PREFIX}}
            return status, config | prefixes | self.config
        if not url.startswith(f"/api/v1/{PREFIX}/"):
            return 404, {"message": "No such route"}
        path = url.removeprefix(f"/api/v1/{PREFIX}/")
        request = json.loads(content or "null")
        status, body = self.restrict(method, path, request) or self.backend(method, path, request)
        if status != 200:
            return status, body
        body.pop("config", None)
        if self.vend and "metadata" in body and headers["X-Iceberg-Access-Delegation"]:
            body |= self.vend(body["metadata"]["location"])
        return status, _page(body, dict(parse_qsl(path.partition("?")[2], keep_blank_values=True)))

    def _issue_token(self, form: dict[str, str]) -> Answer:
        self.token_requests.append(form)
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            why = f"{form.get('client_secret')} is wrong"  # A careless server quotes the secret.
            return 401, {"error": "invalid_client", "error_description": why}
        token = f"token-{secrets.token_hex(12)}"
        self.tokens[token] = time.monotonic() + (self.token_seconds or 0)
        return 200, {
            "access_token": token,
            "token_type": "bearer",
            "expires_in": self.token_seconds,
        }


def _page(body: dict[str, Any], query: dict[str, str]) -> dict[str, Any]:
    member = next((name for name in ("namespaces", "identifiers") if name in body), None)
    if member is None or "pageToken" not in query:
        return body
    start = int(query["pageToken"].removeprefix("at +/=") or 0)
    end = start + PAGE_SIZE
    token = f"at +/={end}" if end < len(body[member]) else None
    return {member: body[member][start:end], "next-page-token": token}


def _is_signed(
    signer: tuple[Credentials, str, str], method: str, url: str, headers: Message, content: bytes
) -> bool:
    """Signs the request again, with botocore."""
    given = re.search(r"SignedHeaders=(\S+), ?Signature=(\w+)", headers.get("Authorization", ""))
    digest = hashlib.sha256(content).hexdigest()
    if not given or headers.get("X-Amz-Content-SHA256", digest) != digest:
        return False
    signed = {name: headers[name] for name in given[1].split(";")}
    request = AWSRequest(method, f"http://{headers['Host']}{url}", signed, content)
    request.context["timestamp"] = headers["X-Amz-Date"]
    auth = SigV4Auth(*signer)
    text = auth.string_to_sign(request, auth.canonical_request(request))
    return bool(auth.signature(text, request) == given[2])


def as_s3_tables(method: str, path: str, body: Any) -> Answer | None:
    """For `Gateway.restrict`: what Amazon documents that S3 Tables refuses."""
    if (
        method == "POST"
        and path.endswith("/tables")
        and (body["stage-create"] or "location" in body)
    ):
        return refusal(400, "bad_request", "Stage-create and locations are not supported")
    if method == "DELETE" and "/tables/" in path and "purgeRequested=true" not in path:
        return refusal(400, "bad_request", "Tables can only be dropped with purge enabled")
    return None
