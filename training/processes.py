"""The processes that torchrun or `accelerate launch` starts for one command."""

import contextlib
import gc
import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import distributed

from mlta.errors import InputError

Item = TypeVar("Item")
Done = TypeVar("Done")


@dataclass(frozen=True)
class Processes:
    """This process among all of them. Every one must make the same calls, in the same order."""

    index: int = 0
    count: int = 1

    def gather(self, own: Item) -> list[Item]:
        """Each process's value, in every process."""
        everyones: list[Any] = [own] * self.count
        if self.count > 1:
            distributed.all_gather_object(everyones, own)
        return everyones

    def map(self, work: Callable[[list[Item]], list[Done]], items: list[Item]) -> list[Done]:
        """`work(items)`, with each item in the share of exactly one process. Bad input in one share stops them all."""
        share = items[self.index :: self.count]
        done: list[Done] | InputError
        try:
            done = work(share) if share else []
        except InputError as error:
            done = error
        results: list[Any] = [None] * len(items)
        for index, part in enumerate(self.gather(done)):
            if isinstance(part, InputError):
                raise part
            results[index :: self.count] = part
        return results


ALONE = Processes()


def _is_open() -> bool:
    return distributed.is_available() and distributed.is_initialized()


def current() -> Processes:
    """The processes of the open group, or else this one alone."""
    return Processes(distributed.get_rank(), distributed.get_world_size()) if _is_open() else ALONE


@contextlib.contextmanager
def process_group() -> Iterator[None]:
    """Close the process group that the block opens. Without this order, a process may abort at exit."""
    borrowed = _is_open()
    yield
    if _is_open() and not borrowed:
        distributed.barrier()
        gc.collect()
        distributed.destroy_process_group()


def quieten_all_but_first() -> None:
    if int(os.environ.get("RANK", 0)) and "WORLD_SIZE" in os.environ:
        logging.getLogger("mlta").setLevel(logging.ERROR)


@contextlib.contextmanager
def launched() -> Iterator[Processes]:
    """For work without Trainer: join the launcher's other processes, each on a GPU of its own if there are any."""
    with process_group():
        if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not _is_open():
            quieten_all_but_first()
            if torch.cuda.is_available():
                torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
            distributed.init_process_group("gloo")  # Only Python objects travel.
        yield current()
