"""A TCP relay on loopback that stands for a distant API server."""

import asyncio
import contextlib
import threading
import time

from tests.cluster.process import LOOPBACK, free_port


class DelayRelay:
    """Adds `round_trip` seconds to each request, half on either way.  It ends with the process."""

    def __init__(self, target: int) -> None:
        self.port, self._target = free_port(), target
        self.round_trip = 0.0
        loop = asyncio.new_event_loop()
        self._server = loop.run_until_complete(
            asyncio.start_server(self._relay, LOOPBACK, self.port)
        )
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._target)
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Reads on while earlier bytes are held, so that only latency is added."""
        held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()
        sender = asyncio.create_task(self._send(held, writer))
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                held.put_nowait((time.monotonic() + self.round_trip / 2, data))
        held.put_nowait((0, b""))
        await sender

    @staticmethod
    async def _send(held: asyncio.Queue[tuple[float, bytes]], writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            while (piece := await held.get())[1] and not writer.is_closing():
                await asyncio.sleep(piece[0] - time.monotonic())
                writer.write(piece[1])
