"""Follows a console whose node is about to rotate its file, because only an open stream gets that file's last lines.

A stream costs the API server and the node something for as long as it lasts, so it ends after the rotation. Meanwhile
the cursor tells other Workers to leave the console alone.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

import structlog

from sloth.base.clock import now
from sloth.base.epoch import to_ms
from sloth.base.errors import SlothError, TryAgain
from sloth.features.logs.driver import Console
from sloth.features.logs.logic.budget import LAST_WORDS_BYTES
from sloth.features.logs.logic.console import Output, nears_rotation, since_ns, still_needed
from sloth.features.logs.logic.parser import Growth
from sloth.features.logs.logic.positions import Cursor, Position
from sloth.features.logs.service.console_stream import ConsoleStream
from sloth.features.logs.service.interface import Overtaken
from sloth.features.logs.tasks.console_writer import ConsoleWriter
from sloth.features.logs.tasks.writer import allowances

log = structlog.get_logger()

_MOST_STREAMS = 256
_MOST_HELD_BYTES = 2**23
_LONGEST_S = 3600
_CLAIM_S = 30

_followers: dict[tuple[str, str], asyncio.Task[None]] = {}


def follow_through_rotation(console: Console, writer: ConsoleWriter, position: Position) -> None:
    key = writer.run_id, console.name
    if key not in _followers and len(_followers) < _MOST_STREAMS:
        _followers[key] = asyncio.create_task(_Follower(console, writer, position).run())
        _followers[key].add_done_callback(lambda _: _followers.pop(key))


class _Follower:
    def __init__(self, console: Console, writer: ConsoleWriter, position: Position) -> None:
        self._console, self._writer, self._position = console, writer, position
        self._stream = ConsoleStream(lambda: _MOST_HELD_BYTES)
        self._interval_s = writer.stores.settings.log_interval_s

    async def run(self) -> None:
        lines = self._console.follow(since_ns(self._position.cursor), _LONGEST_S)
        reading = asyncio.create_task(self._stream.fill(lines))
        try:
            with suppress(SlothError, Overtaken):
                await self._follow(reading)
        except Exception:
            log.exception("following a log failed", container=self._console.name)
        finally:
            reading.cancel()

    async def _follow(self, reading: asyncio.Task[bool]) -> None:
        file_ns, rotated, stays = await self._began_ns(0), False, True
        if not await self._store(claims=True):
            return
        while stays:
            await asyncio.wait([reading], timeout=self._interval_s)
            before, began_ns = self._position, await self._began_ns(file_ns)
            is_new, file_ns, stays = began_ns != file_ns, began_ns, not reading.done()
            if not await self._store(True, is_new, ended=not stays and reading.result()):
                return
            # A reading must find the cursor in the node's new file.
            cursor, rotated = self._position.cursor, rotated or is_new
            if rotated and not is_new and cursor and cursor.at_ns >= file_ns:
                stays = stays and nears_rotation(before, self._position)
        await self._store(claims=False)

    async def _began_ns(self, known_ns: int) -> int:
        with suppress(TryAgain):
            return await self._console.began_ns() or known_ns
        return known_ns

    async def _store(self, claims: bool, is_new_file: bool = False, ended: bool = False) -> bool:
        """Whether there is more to store."""
        output, growth = Output(list(self._stream.lines)), Growth.ENDED if ended else Growth.GROWING
        change = partial(self._changed, claims, is_new_file)
        position = await asyncio.to_thread(
            lambda: self._writer.take(output, growth, self._allowance(), change)
        )
        if position:
            self._position = position
            self._stream.drop(len(output.lines) - len(still_needed(output.lines, position.cursor)))
        return position is not None

    def _allowance(self) -> int:
        stores, job_id = self._writer.stores, self._writer.job_id
        with stores.database.read() as session:
            return max(allowances(stores, session, [job_id])[job_id], LAST_WORDS_BYTES)

    def _changed(self, claims: bool, is_new_file: bool, cursor: Cursor) -> Cursor:
        if is_new_file and self._position.cursor:
            cursor = replace(cursor, file_bytes=max(cursor.file_bytes - self._position.cursor.file_bytes, 0))
        lasts_ms = int(1000 * max(_CLAIM_S, 4 * self._interval_s))
        if claims and cursor.followed_until_ms - to_ms(now()) > lasts_ms / 2:
            return cursor
        return replace(cursor, followed_until_ms=to_ms(now()) + lasts_ms if claims else 0)
