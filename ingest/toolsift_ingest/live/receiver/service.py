"""Runs a receiver: the listener in a process of its own, so that it has a core, and the drain in this one."""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from toolsift_ingest.engine.group import PARTITION_STEPS
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.guard import check_token
from toolsift_ingest.live.receiver.drain import drain
from toolsift_ingest.live.receiver.options import Destination, ReceiverOptions
from toolsift_ingest.live.receiver.spool import Spool
from toolsift_ingest.masking import Masker, MaskingSettings
from toolsift_ingest.store.file import StoreFile

POLL_SECONDS = 0.25
GATHER_POLLS = 8
RETRY_SECONDS = 2

# Called for each round, so that the receiver judges calls by the same settings as every other command.
OpenStore = Callable[[], tuple[StoreFile, MaskingSettings]]


class Receiver:
    def __init__(self, open_store: OpenStore, options: ReceiverOptions, note: Callable[[str], None]) -> None:
        check_token(options.host, options.token)
        self.loaded = 0
        self._open_store = open_store
        self._options = options
        self._note = note
        self._stopping = threading.Event()
        self._draining = threading.Thread(target=self._keep_draining, daemon=True)
        self._destination = _destination_of(*open_store())
        try:
            self._spool().create()
        except OSError as error:
            raise ToolsiftError(
                f"{self._destination.spool}: cannot be created ({error.strerror}). Name another store with --db."
            ) from error
        command = [sys.executable, "-P", "-m", "toolsift_ingest.live.receiver.listener"]
        self._listener = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def start(self) -> str:
        """Returns the URL to send to."""
        self._tell(self._options)
        self._tell(self._destination)
        assert self._listener.stdout
        host, answer = self._options.host, self._listener.stdout.readline().decode().strip()
        if not answer.isdigit():
            cause = answer or "the listener stopped"
            raise ToolsiftError(f"Cannot listen on {host}:{self._options.port} ({cause}). Check --host and --port.")
        self._draining.start()
        return f"http://{f'[{host}]' if ':' in host else host}:{answer}"

    def wait(self) -> int:
        """Returns the listener's exit status, should it end."""
        return self._listener.wait()

    def stop(self, seconds: float) -> int:
        """Stop listening, and load the spool for at most `seconds`. Returns how many requests are left in it."""
        self._listener.kill()
        self._listener.wait()
        self._stopping.set()
        if self._draining.is_alive():
            self._draining.join(seconds)
        return len(self._spool().waiting())

    def is_loading(self) -> bool:
        return self._draining.is_alive()

    def _spool(self) -> Spool:
        return Spool(Path(self._destination.spool), self._destination.key)

    def _tell(self, message: object) -> None:
        assert self._listener.stdin
        with suppress(OSError):  # `wait` reports a listener that has gone.
            self._listener.stdin.write(msgspec.json.encode(message) + b"\n")
            self._listener.stdin.flush()

    def _keep_draining(self) -> None:
        settled, trouble = None, None
        while True:
            is_last = self._stopping.is_set()
            try:
                store, masking = self._open_store()
                state = (store.version(), masking)
                if state != settled or self._spool().waiting():  # An idle receiver leaves the store unopened.
                    if (destination := _destination_of(store, masking)) != self._destination:
                        self._destination = destination
                        self._tell(destination)
                    self.loaded += drain(store)
                    settled = state
                if trouble:
                    self._note("Loading again.")
                trouble = None
            except Exception as error:
                if str(error) != trouble:
                    self._note(f"{error}\nReceived spans wait in {self._destination.spool}, and loading is retried.")
                trouble = str(error)
            if is_last:
                return
            if trouble:
                self._stopping.wait(RETRY_SECONDS)
            else:
                self._gather()

    def _gather(self) -> None:
        """Wait while requests keep coming. A commit has a fixed cost, and keeps readers out."""
        before = None
        for _ in range(GATHER_POLLS):
            steps = sum(file.steps for file in self._spool().waiting())
            # A full spool still gets one pause: another receiver may be the one that is loading it.
            if steps == before or self._stopping.wait(POLL_SECONDS) or steps >= PARTITION_STEPS:
                return
            before = steps


def _destination_of(store: StoreFile, masking: MaskingSettings) -> Destination:
    Masker(masking)  # A bad pattern is reported here, not in the listener.
    return Destination(str(store.beside("spool")), store.key, masking)
