"""A loopback server with the routes, fields and errors of vLLM's pooling runner."""

import math

from aiohttp import web

from backtrail.testing import ScriptedServer
from backtrail.testing.server import Asked


def error(status, message):
    return web.json_response({"error": {"message": message, "code": status}}, status=status)


def activated(logits):
    if len(logits) == 1:
        return [1 / (1 + math.exp(-logits[0]))]
    return [math.exp(logit) / sum(map(math.exp, logits)) for logit in logits]


class RewardServer(ScriptedServer):
    """`script(asked)` gives logits: a row for the task `classify`, rows for `token_classify`."""

    def __init__(self, script, task="classify", routes=("classify", "pooling"), version="0.15.0"):
        super().__init__(script)
        self.task, self.routes, self.version = task, routes, version
        self.labels = {}

    @property
    def model(self):
        return f"reward:scripted,base_url={self.url},simulated=true,backoff=0.01"

    async def _start(self):
        for route in self.routes:
            self._runner.app.router.add_post(f"/{route}", self._pool)
        if self.version:
            self._runner.app.router.add_get("/version", self._version)
        await super()._start()

    async def _version(self, _):
        return web.json_response({"version": self.version})

    async def _pool(self, request):
        self.requests.append(asked := Asked(await request.json(), request.headers, request))
        pools = request.path == "/pooling"
        if not pools and self.task != "classify":
            return error(400, "The model does not support Classification API")
        if pools and (task := asked.body.get("task", "token_embed")) != self.task:
            return error(400, f"Task {task} is not supported, it must be one of ['{self.task}'].")
        if isinstance(data := self.script(asked), web.StreamResponse):
            return data
        if asked.body.get("use_activation", True):
            data = activated(data) if self.task == "classify" else list(map(activated, data))
        if pools:
            output = {"object": "pooling", "data": data}
        else:
            label = self.labels.get(data.index(max(data)))
            output = {"label": label, "probs": data, "num_classes": len(data)}
        read = sum(len(turn["content"]) // 4 + 1 for turn in asked.body["messages"])
        usage = {"prompt_tokens": read, "total_tokens": read, "completion_tokens": 0}
        return web.json_response(
            {"model": asked.body["model"], "data": [{"index": 0, **output}], "usage": usage}
        )
