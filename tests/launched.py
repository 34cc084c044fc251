"""Run by test_devices.py under torchrun: several commands for the price of one start.

Each command runs in a fork of this process, with a port of its own, so it opens and closes its group as a user's does.
"""

import gc
import json
import os
import signal
import sys
import traceback
from pathlib import Path

from accelerate import PartialState
from accelerate.utils import gather_object
from transformers import BertModel, TrainerState  # noqa: F401

import mlta.knowledge.build
import mlta.knowledge.readers.sources
import mlta.training.train
from mlta.cli import main
from mlta.scoring import Scorer
from mlta.training.processes import process_group

RANK = os.environ["RANK"]


def command(step):
    return main(step["arguments"])


def killed(step):
    """Die while the checkpoint of step `at` is half written."""
    save = TrainerState.save_to_json

    def save_or_die(state, path):
        if state.global_step == step["at"]:
            os.kill(os.getpid(), signal.SIGKILL)
        save(state, path)

    TrainerState.save_to_json = save_or_die
    return command(step)


def counted(step):
    score = Scorer.__call__

    def count(scorer, rows, *arguments, **options):
        print("scored", len(rows), file=sys.stderr)
        return score(scorer, rows, *arguments, **options)

    Scorer.__call__ = count
    return command(step)


def split(step):
    with process_group():
        state = PartialState(cpu=True)
        for model in step["models"]:
            qa = mlta.pipeline(model=model, device=state.device)
            with state.split_between_processes(step["questions"]) as share:
                print(json.dumps(gather_object(qa(share))))
    return 0


def in_child(name, step):
    os.environ.update(MASTER_PORT=str(step["port"]), TORCHELASTIC_USE_AGENT_STORE="False")
    for descriptor, suffix in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{name}.{RANK}.{suffix}", os.O_WRONLY | os.O_CREAT), descriptor)
    written, home = set(), f"{Path.cwd()}{os.sep}"

    def note_writes(event, arguments):
        if event == "open" and isinstance(arguments[0], str) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            written.add(os.path.abspath(arguments[0]))  # noqa: PTH100

    sys.addaudithook(note_writes)
    status = globals()[step["how"]](step)
    Path(f"{name}.{RANK}.wrote").write_text(json.dumps([Path(own).name for own in written if own.startswith(home)]))
    return status


gc.freeze()
for name, step in json.loads(Path("steps.json").read_text()).items():
    if not (child := os.fork()):
        status = 1
        try:
            status = in_child(name, step)
        except BaseException:
            traceback.print_exc()
        sys.stdout.flush()
        os._exit(status)
    Path(f"{name}.{RANK}.status").write_text(str(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])))
