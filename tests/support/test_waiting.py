import asyncio
import signal
import threading

import pytest

from backtrail.support.waiting import wait


def test_ctrl_c_ends_a_wait_also_when_another_thread_receives_it():
    finished = []

    async def job():
        await asyncio.sleep(0.1)
        signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        await asyncio.sleep(20)
        finished.append(True)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            wait(job())
    finally:
        signal.signal(signal.SIGINT, before)
    assert not finished
