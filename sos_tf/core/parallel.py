"""Working through a stream on several threads."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

MAX_WORKERS = 4  # Each holds a decoded photo.


def ordered_map[In, Out](
    work: Callable[[In], Out], items: Iterable[In], workers: int
) -> Iterator[Out]:
    """Like `map`, on threads, reading only a few items ahead.

    An error from `items` comes after the results of those before it. Work that has not begun is
    dropped when the caller stops.
    """
    pending: collections.deque[Future[Out]] = collections.deque()
    pool = ThreadPoolExecutor(workers)

    def submitted() -> Iterator[Future[Out]]:
        try:
            for item in items:
                yield pool.submit(work, item)
        except Exception as error:
            failed: Future[Out] = Future()
            failed.set_exception(error)
            yield failed

    try:
        for future in submitted():
            pending.append(future)
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
