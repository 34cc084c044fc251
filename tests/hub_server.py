"""A stand-in for the Hub on the loopback interface, with just what pushing and loading need."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import huggingface_hub
import pytest
from huggingface_hub import constants, hf_api
from huggingface_hub.utils._http import default_client_factory
from transformers.utils import hub as transformers_hub

OWNER, TOKEN = "owner", "hf_stand_in"


@dataclass
class Repository:
    private: bool = False
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def sha(self):
        return hashlib.sha1(repr([(name, _digest(data)) for name, data in self.files.items()]).encode()).hexdigest()


def _digest(data):
    return hashlib.sha1(data).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories: dict[str, Repository] = {}
        self.refuses_commits = self.read_only = False


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content, *headers = self._answer(unquote(urlsplit(self.path).path), body)
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in [("Content-Length", len(data)), *headers]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = _serve

    def _answer(self, path, body):
        hub, known = self.server, self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if self.command == "POST" and not known:
            return 401, {"error": "Invalid credentials"}
        if path.endswith("/auth-check/write"):
            return (200, {}) if known and not hub.read_only else (403, {"error": "The token may only read"})
        if path in ("/api/whoami-v2", "/api/validate-yaml"):
            return 200, {"name": OWNER}
        if path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request['organization'] or OWNER}/{request['name']}"
            status = 409 if name in hub.repositories else 200
            hub.repositories.setdefault(name, Repository(request.get("visibility") == "private"))
            return status, {"url": f"{hub.url}/{name}"}
        found = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(?:/([\w-]+)/[^/]+/?(.*))?", path)
        name, action, file = found.groups() if found else (None, None, None)
        repository = hub.repositories.get(name)
        if repository is None or (repository.private and not known):
            return 404, {"error": "Repository not found"}, ("X-Error-Code", "RepoNotFound")
        files, commit = repository.files, ("X-Repo-Commit", repository.sha)
        if action == "preupload":
            asked = json.loads(body)["files"]
            return 200, {
                "files": [{"path": own["path"], "uploadMode": "regular", "shouldIgnore": False} for own in asked]
            }
        if action == "commit":
            if hub.refuses_commits:
                return 403, {"error": "Storage limit reached"}
            added = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            files.update({own["path"]: base64.b64decode(own["content"]) for own in added})
            return 200, {"commitUrl": f"{hub.url}/{name}/commit/{repository.sha}", "commitOid": repository.sha}
        if action in (None, "revision"):
            siblings = [{"rfilename": own} for own in files]
            return 200, {"id": name, "sha": repository.sha, "private": repository.private, "siblings": siblings}
        if action == "tree" and not file:
            return 200, [{"type": "file", "path": own, "size": len(d), "oid": _digest(d)} for own, d in files.items()]
        if action == "resolve" and file in files:
            return 200, files[file], commit, ("ETag", f'"{_digest(files[file])}"')
        return 404, {"error": "Entry not found"}, commit, ("X-Error-Code", "EntryNotFound")


@contextmanager
def stand_in(home):
    """Point this process and its children at a fresh stand-in. A request for any other address is never sent."""
    hub = Hub()

    def only_the_stand_in(request):
        assert str(request.url).startswith(f"{hub.url}/"), f"{request.url} is not the stand-in"

    def client():
        made = default_client_factory()
        made.event_hooks["request"].insert(0, only_the_stand_in)
        return made

    shared_clients = hf_api.api, transformers_hub.hf_api()
    threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        paths = {"HF_HOME": home, "HF_HUB_CACHE": home / "hub", "HF_TOKEN_PATH": home / "token"}
        for name, path in paths.items():
            patch.setenv(name, str(path))
            patch.setattr(constants, name, str(path))
        for name, value in {"HF_HUB_DISABLE_XET": True, "HF_HUB_OFFLINE": False}.items():
            patch.setenv(name, str(int(value)))
            patch.setattr(constants, name, value)
        for name, value in {"HF_ENDPOINT": hub.url, "HF_TOKEN": TOKEN, "no_proxy": "127.0.0.1"}.items():
            patch.setenv(name, value)
        patch.setattr(constants, "ENDPOINT", hub.url)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
        patch.setattr(constants, "HF_URL_HOSTS", {"127.0.0.1"})
        for api in shared_clients:
            patch.setattr(api, "endpoint", hub.url)
        huggingface_hub.set_client_factory(client)
        try:
            yield hub
        finally:
            huggingface_hub.set_client_factory(default_client_factory)
            hub.shutdown()
            hub.server_close()
