"""The few threads on which requests are worked."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import ClientDisconnect, Request


class Workers:
    """Takes requests in the order of their arrival. One thread sees a photo through."""

    def __init__(self, number: int) -> None:
        self.number, self.busy = number, 0
        self._pool, self._turn = ThreadPoolExecutor(number), asyncio.Semaphore(number)

    async def run[Result](self, request: Request, work: Callable[[], Result]) -> Result:
        """What `work` returns. It is not begun for a client that has left."""
        async with self._turn:
            if await request.is_disconnected():
                raise ClientDisconnect
            return await self.run_anyway(work)

    async def run_anyway[Result](self, work: Callable[[], Result]) -> Result:
        """For work that matters even if nobody waits for it."""
        self.busy += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)
        finally:
            self.busy -= 1
