"""Showing a command's events, result and errors, to a person or to a program."""

import contextlib
import dataclasses
import json
import signal
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import typer

from geoleaf.cli.options import ProgressStyle
from geoleaf.core.concerns import Concern, merged
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Event, Notice, Progress, listening

USER_ERROR, INTERRUPTED = 2, 130
_SECONDS_BETWEEN_EVENTS = 0.1


class Console:
    """Plain text and no progress: notices on standard error, the result on standard output.

    Concerns wait for the end, where they stand first in the summary and no progress bar pushes them away.
    """

    def __init__(self) -> None:
        self._concerns: list[Concern] = []

    def listen(self, event: Event) -> None:
        if isinstance(event, Concern):
            self._concerns.append(event)
        elif isinstance(event, Notice):
            self.notice(event.message)
        else:
            self.progress(event)

    def notice(self, message: str) -> None:
        typer.echo(f"Note: {message}", err=True)

    def concern(self, concern: Concern) -> None:
        typer.echo(str(concern), err=True)

    def progress(self, event: Progress) -> None:
        pass

    def result(self, summary: str, files: Mapping[str, Path], **facts: Any) -> None:
        """End a command: a summary for people, the files written by name, and facts for programs."""
        self.close()
        typer.echo(summary)
        width = max(map(len, files), default=0) + 1
        for name, path in files.items():
            typer.echo(f"  {name + ':':<{width}} {path}")

    def error(self, message: str) -> None:
        self.close()
        typer.echo(f"Error: {message}", err=True)

    def close(self) -> None:
        for concern in merged(self._concerns):
            self.concern(concern)
        self._concerns.clear()


class BarConsole(Console):
    """Adds a progress bar for each stage."""

    def __init__(self) -> None:
        import rich.console
        import rich.progress

        super().__init__()
        stage = rich.progress.TextColumn("{task.description}", markup=False)
        columns = rich.progress.Progress.get_default_columns()[1:]
        screen = rich.console.Console(stderr=True)
        self._bars = rich.progress.Progress(stage, *columns, console=screen, redirect_stdout=False)
        self._stages: dict[str, rich.progress.TaskID] = {}

    def notice(self, message: str) -> None:
        self._bars.console.out(f"Note: {message}", highlight=False)

    def progress(self, event: Progress) -> None:
        if event.stage not in self._stages:
            self._bars.start()
            self._stages[event.stage] = self._bars.add_task(event.stage)
        self._bars.update(self._stages[event.stage], completed=event.done, total=event.total)

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()
        super().close()


class JsonConsole(Console):
    """One JSON object a line on standard output."""

    def __init__(self) -> None:
        super().__init__()
        self._last_progress = 0.0

    def notice(self, message: str) -> None:
        self._emit("notice", message=message)

    def concern(self, concern: Concern) -> None:
        self._emit("notice", **dataclasses.asdict(concern))

    def progress(self, event: Progress) -> None:
        now = time.monotonic()
        if event.done in (0, event.total) or now - self._last_progress > _SECONDS_BETWEEN_EVENTS:
            self._last_progress = now
            self._emit("progress", **dataclasses.asdict(event))

    def result(self, summary: str, files: Mapping[str, Path], **facts: Any) -> None:
        self.close()
        paths = {name: str(path.resolve()) for name, path in files.items()}
        self._emit("result", message=summary, files=paths, **facts)

    def error(self, message: str) -> None:
        self.close()
        self._emit("error", message=message)
        super().error(message)

    def _emit(self, event: str, **fields: Any) -> None:
        typer.echo(json.dumps({"event": event, **fields}, default=str))


@contextlib.contextmanager
def running(style: ProgressStyle) -> Iterator[Console]:
    """Run a command: a user's mistake or a stop ends it with a message and no traceback."""
    kinds = {ProgressStyle.bar: BarConsole, ProgressStyle.json: JsonConsole, ProgressStyle.none: Console}
    console = kinds[style]()
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with listening(console.listen):
            yield console
    except GeoleafError as error:
        console.error(str(error))
        raise typer.Exit(USER_ERROR) from None
    except KeyboardInterrupt:
        console.error("Stopped. Earlier results are unchanged.")
        raise typer.Exit(INTERRUPTED) from None
    finally:
        console.close()
        signal.signal(signal.SIGTERM, previous)
