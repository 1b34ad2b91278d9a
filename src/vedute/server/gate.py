"""The middleware that every request passes before any work is done: access, then size, then capacity."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vedute.server.access import HEADERS, check_access
from vedute.server.refusals import failure
from vedute.server.service import Service

# A 503 waits this long, or clients that ignore Retry-After would take the cores from the photos in hand.
PAUSE_SECONDS = 0.25
# Most clients read no answer until they have sent their body, and see only a reset if the socket closes before that.
LINGER_SECONDS = 5
# Pieces of bodies, of up to 256 kB, that one round of the event loop reads or parses. Other requests wait a few rounds.
PIECES_A_ROUND = 2


class Body:
    """A request's body, counted as it arrives: a declared length may be missing, and a slow sender holds little."""

    def __init__(self, request: Request, service: Service, turns: asyncio.Semaphore) -> None:
        self._request, self._limits, self._bytes, self._turns = request, service.limits, service.bytes, turns
        self._messages: deque[Message] = deque()
        self._size = 0
        self._complete = False

    def check_size(self, size: int) -> None:
        if size > self._limits.request_bytes:
            raise HTTPException(413, f"a request has at most {self._limits.request_bytes / 2**20:g} MiB")

    async def read(self) -> None:
        deadline = time.monotonic() + self._limits.upload_seconds
        while not self._complete:
            try:
                async with asyncio.timeout(min(self._limits.silent_seconds, deadline - time.monotonic())):
                    message = await self._next()
            except TimeoutError:
                raise HTTPException(408, "the upload took too long") from None
            size = len(message.get("body", b""))
            self.check_size(self._size + size)
            self._bytes.take(size)
            self._size += size
            self._messages.append(message)

    async def replay(self) -> Message:
        await self._turn()
        return self._messages.popleft() if self._messages else await self._request.receive()

    def release(self) -> None:
        self._bytes.release(self._size)
        self._messages.clear()

    async def discard_rest(self) -> None:
        with suppress(TimeoutError, ClientDisconnect):
            async with asyncio.timeout(LINGER_SECONDS):
                while not self._complete:
                    await self._next()

    async def _turn(self) -> None:
        """It is over before the wait for the network begins, so a slow sender delays nobody."""
        async with self._turns:
            await asyncio.sleep(0)

    async def _next(self) -> Message:
        await self._turn()
        message = await self._request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        self._complete = not message.get("more_body")
        return message


class Gate:
    def __init__(self, app: ASGIApp, service: Service, token: str | None) -> None:
        self._app, self._service, self._token = app, service, token
        self._turns = asyncio.Semaphore(PIECES_A_ROUND)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if status == 503:
                    await asyncio.sleep(PAUSE_SECONDS)
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope, receive)
        body = Body(request, self._service, self._turns)
        try:
            check_access(request, self._token)
            if request.method == "POST":
                await self._upload(request, body, reply)
            else:
                await self._app(scope, receive, reply)
        except HTTPException as refusal:
            await _refuse(refusal, body, reply)
        except ClientDisconnect:
            status = 499  # nginx's code for a client that left
        finally:
            route = getattr(scope.get("route"), "path", "other")
            self._service.metrics.answered(route, status, time.perf_counter() - start)

    async def _upload(self, request: Request, body: Body, send: Send) -> None:
        """A place in the queue is taken only once the body is here, so that slow senders keep nobody out."""
        body.check_size(int(request.headers.get("content-length", 0)))
        self._service.photos.check(1)
        try:
            await body.read()
            with self._service.photos.holding(1):
                await self._app(request.scope, body.replay, send)
        finally:
            body.release()


async def _refuse(refusal: HTTPException, body: Body, send: Send) -> None:
    """The whole answer goes out at once, but it ends, and the socket may close, only when the client has finished."""
    response = failure(refusal.status_code, refusal.detail, refusal.headers)
    if refusal.status_code != 503:
        response.headers["Connection"] = "close"
    await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    await body.discard_rest()
    await send({"type": "http.response.body"})
