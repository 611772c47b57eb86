#!/usr/bin/env python3
"""A scripted model on loopback, in four dialects, streamed or not. It forwards nothing.

    POST .../messages                                Anthropic
    POST .../responses                               OpenAI Responses
    POST .../chat/completions                        OpenAI Chat
    POST ...:generateContent, :streamGenerateContent Gemini

The script is a list of tool calls, {"tool": NAME, "args": OBJECT}, or with "input": TEXT for a free-form Responses
tool. The server counts the tool results in a request, answers with the next call, and says DONE once the script is used
up. A request that offers no tools, such as one for a title, gets plain text.
A call with "after": TEXT is held back until a request holds that text; until then the answer is DONE.

    with ModelServer([{"tool": "Bash", "args": {"command": "ls"}}]) as model:
        ...  # use model.url; then look at model.requests and model.input_tokens
"""
import argparse
import json
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler

IN, OUT = 100, 10  # the tokens of every reply
TEXT = "DONE"
PATIENCE = 60


def objects(value):
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


class Anthropic:
    @staticmethod
    def results(body):
        return [block for message in objects(body.get("messages")) for block in objects(message.get("content"))
                if block.get("type") == "tool_result"]

    @staticmethod
    def whole(model, step, n):
        block = {"type": "text", "text": TEXT}
        if step:
            block = {"type": "tool_use", "id": f"toolu_{n}", "name": step["tool"], "input": step["args"]}
        return {"id": f"msg_{n}", "type": "message", "role": "assistant", "model": model, "content": [block],
                "stop_reason": "tool_use" if step else "end_turn", "usage": {"input_tokens": IN, "output_tokens": OUT}}

    @classmethod
    def events(cls, body, model, step, n):
        whole = cls.whole(model, step, n)
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": TEXT}
        if step:
            block = {**whole["content"][0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step["args"])}
        start = {**whole, "content": [], "stop_reason": None, "usage": {"input_tokens": IN, "output_tokens": 1}}
        return [{"type": "message_start", "message": start},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]},
                 "usage": {"output_tokens": OUT}},
                {"type": "message_stop"}]


class Responses:
    @staticmethod
    def results(body):
        return [item for item in objects(body.get("input")) if item.get("type", "").endswith("_call_output")]

    @staticmethod
    def whole(model, step, n):
        if not step:
            item = {"type": "message", "role": "assistant", "id": f"msg_{n}",
                    "content": [{"type": "output_text", "text": TEXT}]}
        elif "input" in step:
            item = {"type": "custom_tool_call", "call_id": f"call_{n}", "name": step["tool"], "input": step["input"]}
        else:
            item = {"type": "function_call", "call_id": f"call_{n}", "name": step["tool"],
                    "arguments": json.dumps(step["args"])}
        return {"id": f"resp_{n}", "object": "response", "status": "completed", "model": model, "output": [item],
                "usage": {"input_tokens": IN, "output_tokens": OUT, "total_tokens": IN + OUT}}

    @classmethod
    def events(cls, body, model, step, n):
        whole = cls.whole(model, step, n)
        return [{"type": "response.created", "response": {"id": whole["id"]}},
                {"type": "response.output_item.done", "output_index": 0, "item": whole["output"][0]},
                {"type": "response.completed", "response": whole}]


class Chat:
    @staticmethod
    def results(body):
        return [message for message in objects(body.get("messages")) if message.get("role") == "tool"]

    @staticmethod
    def whole(model, step, n):
        message = {"role": "assistant", "content": TEXT}
        if step:
            message = {"role": "assistant", "tool_calls": [{
                "index": 0, "id": f"call_{n}", "type": "function",
                "function": {"name": step["tool"], "arguments": json.dumps(step["args"])}}]}
        return {"id": f"chat_{n}", "object": "chat.completion", "created": 1, "model": model,
                "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if step else "stop"}],
                "usage": {"prompt_tokens": IN, "completion_tokens": OUT, "total_tokens": IN + OUT}}

    @classmethod
    def events(cls, body, model, step, n):
        whole = cls.whole(model, step, n)
        choice = whole["choices"][0]
        head = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": model}
        # As at OpenAI, a stream has no usage unless that was asked for.
        counted = (body.get("stream_options") or {}).get("include_usage")
        return [{**head, "choices": [{"index": 0, "delta": choice["message"]}]},
                {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
                *([{**head, "choices": [], "usage": whole["usage"]}] if counted else []),
                "[DONE]"]


class Gemini:
    @staticmethod
    def results(body):
        return [part for content in objects(body.get("contents")) for part in objects(content.get("parts"))
                if "functionResponse" in part]

    @staticmethod
    def whole(model, step, n):
        part = {"functionCall": {"name": step["tool"], "args": step["args"]}} if step else {"text": TEXT}
        return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": IN, "candidatesTokenCount": OUT, "totalTokenCount": IN + OUT}}

    @classmethod
    def events(cls, body, model, step, n):
        return [cls.whole(model, step, n)]


DIALECTS = {"/messages": Anthropic, "/responses": Responses, "/chat/completions": Chat,
            ":generateContent": Gemini, ":streamGenerateContent": Gemini}


def offers_tools(body):
    return bool(body.get("tools")) or any("tools" in item for item in objects(body.get("input")))


def event_bytes(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send(self, status, value, headers=None):
        """Sends bytes as they are, and anything else as JSON."""
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.begin(status, {"Content-Type": "application/json", "Content-Length": str(len(data)), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(data)

    def stream(self, pieces, status=200, headers=None):
        """Sends each piece as a chunk of its own."""
        self.begin(status, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked", **(headers or {})})
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.server.go_on.wait(PATIENCE)
        self.wfile.write(b"0\r\n\r\n")

    def fail(self, status):
        kind = "authentication_error" if status == 401 else "api_error"
        self.send(status, {"type": "error", "error": {"type": kind, "code": status, "message": f"scripted {status}"}})

    def answer(self):
        server, path = self.server, self.path.split("?")[0]
        self.raw = self.read_body()
        try:
            body = json.loads(self.raw)
        except ValueError:
            body = None
        body = body if isinstance(body, dict) else {}
        dialect = next((dialect for end, dialect in DIALECTS.items() if path.endswith(end)), None)
        results = dialect.results(body) if dialect else []
        server.record({"method": self.command, "path": self.path, "results": results, "body": body,
                       "headers": {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers},
                       "peer": self.client_address[1]})
        if server.reply:
            return server.reply(self)
        if not self.path.startswith("/"):
            return self.fail(403)
        if server.status != 200:
            return self.fail(server.status)
        if not dialect or self.command != "POST":
            return self.fail(404)
        n = len(results)
        step = server.script[n] if offers_tools(body) and n < len(server.script) else None
        if step and step.get("after", "").encode() not in self.raw:
            step = None
        model = body.get("model", "")
        server.charge()
        if body.get("stream") or path.endswith(":streamGenerateContent"):
            return self.stream(map(event_bytes, dialect.events(body, model, step, n)))
        return self.send(200, dialect.whole(model, step, n))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = answer


class ModelServer(socketserver.ThreadingTCPServer):
    """
    status    what every request is answered with, if not 200
    tls       (certificate file, key file)
    log       a file that gets each entry of `requests` as a line of JSON
    reply     a function of the Handler that answers in place of the script
    go_on     clear it, and a stream stops after its first event until it is set
    requests  what came: method, path, headers (in lower case), body, results (of tools), peer (the client's port)
    """
    daemon_threads = allow_reuse_address = True
    request_queue_size = 128

    def __init__(self, script=(), *, status=200, tls=None, log=None, reply=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.script, self.status, self.log, self.reply = list(script), status, log, reply
        self.requests, self.input_tokens, self.output_tokens = [], 0, 0
        self.lock, self.go_on = threading.Lock(), threading.Event()
        self.go_on.set()
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.go_on.set()
        self.shutdown()
        self.server_close()

    def record(self, entry):
        with self.lock:
            self.requests.append(entry)
            if self.log:
                with open(self.log, "a") as out:
                    out.write(json.dumps(entry) + "\n")

    def charge(self):
        with self.lock:
            self.input_tokens += IN
            self.output_tokens += OUT

    def handle_error(self, request, client_address):
        pass  # clients hang up, and turn certificates down


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("script", help="a JSON file")
    parser.add_argument("--log")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--status", type=int, default=200)
    options = parser.parse_args()
    with open(options.script) as source:
        server = ModelServer(json.load(source), status=options.status, log=options.log, port=options.port)
    print(server.url, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
