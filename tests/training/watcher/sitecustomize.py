"""Runs first in each watched process. Notes the files that it uses, and signals it on cue."""

import itertools
import json
import os
import re
import signal
import sys

PROCESS = os.environ.get("JAX_PROCESS_ID", "0")


def watch(notes, cue):
    matches = itertools.count(1)

    def hook(event, arguments):
        if event == "open":
            note = (
                f"{'write' if arguments[2] & (os.O_WRONLY | os.O_RDWR) else 'read'} {arguments[0]}"
            )
        elif event == "os.rename":
            note = f"rename {arguments[1]}"
        else:
            return
        os.write(notes, f"{note}\n".encode())
        if cue and re.search(cue["pattern"], note) and next(matches) == cue["count"]:
            os.kill(os.getpid(), signal.Signals[cue["signal"]])

    sys.addaudithook(hook)


if folder := os.environ.get("WATCHER_NOTES"):
    watch(
        os.open(f"{folder}/notes-{PROCESS}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC),
        json.loads(os.environ["WATCHER_CUES"]).get(PROCESS),
    )
