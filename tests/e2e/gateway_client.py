"""Runs inside a job, and makes the requests that a test writes to it, one on each line."""
import http.client
import json
import os
import sys
from urllib.parse import urlsplit

NAME = sys.argv[1]
URL = urlsplit(os.environ[NAME + "_URL"])
held = []


def send(path, body=None, method=None, headers=None):
    headers = {"x-api-key": "$KEY"} if headers is None else headers
    connection = http.client.HTTPConnection(URL.hostname, URL.port)
    connection.request(method or ("GET" if body is None else "POST"), URL.path + path.replace("$KEY", os.environ[NAME]),
                       body if body is None or isinstance(body, str) else json.dumps(body),
                       {name: value.replace("$KEY", os.environ[NAME]) for name, value in headers.items()})
    held.append(connection)


def receive():
    reply = held.pop(0).getresponse()
    try:
        text, whole = reply.read(), True
    except http.client.IncompleteRead as cut:
        text, whole = cut.partial, False
    return {"status": reply.status, "headers": dict(reply.headers), "text": text.decode(), "whole": whole}


def ask(**request):
    send(**request)
    return receive()


def peek():
    held[0] = held[0].getresponse()
    return held[0].readline().decode()


def rest():
    return held.pop(0).read().decode()


def hang_up():
    held.pop(0).close()


def variable(name):
    return os.environ.get(name)


for line in sys.stdin:
    action, arguments = json.loads(line)
    print(json.dumps(globals()[action](**arguments)), file=sys.stderr, flush=True)
