"""Stand-ins on loopback for the chats' incoming webhooks, which refuse what each service's manual refuses."""

import base64
import hashlib
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

PATHS = {
    "slack": "/services/T0000/B0000/secretsecret",
    "wecom": "/cgi-bin/webhook/send?key=secretsecret",
    "feishu": "/open-apis/bot/v2/hook/secretsecret",
    "dingtalk": "/robot/send?access_token=secretsecret",
    "json": "/secretsecret",
}


def signature(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


class Chat:
    """`messages` are the texts that arrived. Any `answers` are given first, whatever is sent."""

    def __init__(self, service, secret=None):
        self.service, self.secret = service, secret
        self.calls, self.messages, self.answers = [], [], []

    def __enter__(self):
        chat = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                chat.calls.append((self.headers["Idempotency-Key"], body))
                query = dict(parse_qsl(urlsplit(self.path).query))
                status, answer, *headers = chat.answers.pop(0) if chat.answers else chat.take(body, query)
                self.send_response(status)
                for header in headers:
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

            def log_message(self, *_):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}{PATHS[self.service]}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def take(self, body, query):
        if self.service in ("slack", "json"):
            return self.keep(body["text"], "ok") if body.get("text") else (400, "no_text")
        if self.service == "feishu":
            if body.get("msg_type") != "text":
                return 200, {"code": 19002, "msg": "params error, msg_type need"}
            stamp = body.get("timestamp", "0")
            signed = body.get("sign") == signature(f"{stamp}\n{self.secret}", "")
            if self.secret and not (signed and abs(int(stamp) - time.time()) < 3600):
                return 200, {"code": 19021, "msg": "sign match fail"}
            return self.keep(body["content"]["text"], {"code": 0, "msg": "success", "data": {}})
        if body.get("msgtype") != "text" or "secretsecret" not in query.values():
            return 200, {"errcode": 40008, "errmsg": "invalid message type"}
        if len(body["text"]["content"].encode()) > 2048:
            return 200, {"errcode": 40058, "errmsg": "text.content exceed max length 2048"}
        stamp = query.get("timestamp", "0")
        signed = self.secret and query.get("sign") == signature(self.secret, f"{stamp}\n{self.secret}")
        if self.secret and not (signed and abs(int(stamp) / 1000 - time.time()) < 3600):
            return 200, {"errcode": 310000, "errmsg": "sign not match"}
        return self.keep(body["text"]["content"], {"errcode": 0, "errmsg": "ok"})

    def keep(self, text, answer):
        self.messages.append(text)
        return 200, answer
