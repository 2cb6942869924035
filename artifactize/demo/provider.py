"""Serving the scripted model on loopback, in the Chat Completions protocol."""

import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from artifactize.demo import iterations_script, panel
from artifactize.demo.script import Move, next_move
from runs.actions.providers import register_provider
from runs.agents.conversation import Json, Wire
from runs.convergence.roles.adversary import CAST_VOTE
from runs.convergence.roles.report import REPORT_FINDINGS
from runs.models import ModelTerms
from runs.trees.limits import MIB

PROVIDER, MODEL = "scripted-demo", "scripted-word-check"
"""As in the sample's `guide/index.artf`."""
_MODELS = (MODEL, panel.PRODUCER, *panel.ADVERSARIES, *iterations_script.MODELS)
BYTES_A_TOKEN = 4
LARGEST_REQUEST = 4 * MIB


def start_provider() -> None:
    """It lasts as long as this process. Each start has another port, so each registers it."""
    server = _Server(("127.0.0.1", 0), _Handler)
    Thread(target=server.serve_forever, name="scripted-model", daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/v1"
    register_provider(PROVIDER, protocol=Wire.CHAT, base_url=url)
    free = {"input_price": 0, "output_price": 0}
    for model in _MODELS:
        ModelTerms.objects.get_or_create(provider=PROVIDER, model=model, defaults=free)


def completion(request: Json) -> Json:
    results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    text, tool, arguments = _move(request, results)
    message: Json = {"role": "assistant", "content": text}
    if tool:
        function = {"name": tool, "arguments": json.dumps(arguments)}
        message["tool_calls"] = [
            {"id": f"call_{len(results)}", "type": "function", "function": function}
        ]
    read, written = (len(json.dumps(each)) // BYTES_A_TOKEN for each in (request, message))
    return {
        "model": request["model"],
        "choices": [{"message": message, "finish_reason": "tool_calls" if tool else "stop"}],
        "usage": {"prompt_tokens": read, "completion_tokens": written},
    }


def _move(request: Json, results: list[str]) -> Move:
    tools = [tool["function"]["name"] for tool in request.get("tools", ())]
    prompt = next(each["content"] for each in request["messages"] if each["role"] == "user")
    if request["model"] in iterations_script.MODELS:
        return iterations_script.reply(prompt, request["model"], tools)
    if REPORT_FINDINGS.name in tools:
        return panel.produce(prompt)
    if CAST_VOTE.name in tools:
        return panel.vote(prompt, request["model"])
    return next_move(tools, results)


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # A panel's calls come all at once.


class _Handler(BaseHTTPRequestHandler):
    timeout = 30

    def do_GET(self) -> None:
        """The list of models, which `doctor` asks for."""
        self._answer({"object": "list", "data": [{"id": each} for each in _MODELS]})

    def do_POST(self) -> None:
        try:
            length = min(abs(int(self.headers["Content-Length"])), LARGEST_REQUEST)
            answer = completion(json.loads(self.rfile.read(length)))
        except (ValueError, LookupError, TypeError, AttributeError):
            self.send_error(HTTPStatus.BAD_REQUEST)
        else:
            self._answer(answer)

    def _answer(self, body: Json) -> None:
        answer = json.dumps(body).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, format: str, *args: object) -> None:
        """The terminal is for the demo's greeting."""
