import asyncio
import threading
from types import SimpleNamespace

from sloth.features.sql.service.turns import apart, in_turn


def script(project):
    return SimpleNamespace(project=project, runtime=SimpleNamespace(flink_version="2.2.1"))


def test_checks_that_wait_hold_up_neither_other_projects_nor_other_downloads():
    arrived = threading.Event()

    async def scenario():
        waiting = [asyncio.create_task(apart("kafka", arrived.wait)) for _ in range(100)]
        waiting += [asyncio.create_task(in_turn(script("b"), arrived.wait)) for _ in range(100)]
        await asyncio.sleep(0)
        try:
            async with asyncio.timeout(60):
                assert await apart("jdbc", lambda: "fetched") == "fetched"
                assert await in_turn(script("a"), lambda: "planned") == "planned"
            assert not any(task.done() for task in waiting)
        finally:
            arrived.set()
        assert all(await asyncio.gather(*waiting))

    asyncio.run(scenario())
