import threading

from huey import SqliteHuey

from runs.worker.consumer import Timekeeper


def test_periodic_tasks_are_queued_and_an_outage_takes_one_line(tmp_path, caplog):
    huey, stopped = SqliteHuey(filename=str(tmp_path / "queue")), threading.Event()
    huey.periodic_task(lambda _: True, name="due")(lambda: None)
    huey.periodic_task(lambda _: False, name="later")(lambda: None)
    stopped.set()  # So that it does not wait for the next minute.
    timekeeper = Timekeeper(huey, stopped, interval=1, periodic=True)

    timekeeper.loop()
    assert [task.name for task in huey.pending()] == ["due"]

    huey.storage.conn.close()
    timekeeper.loop()
    assert [(each.levelname, each.exc_info) for each in caplog.records] == [("WARNING", None)]
