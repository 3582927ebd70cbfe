"""A confined worker can open no input, so the scanner opens each file and passes the descriptor."""

import errno
import os
import socket
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pdfvet.jobs import ScanJob
from pdfvet.workers.messages import CallJob
from pdfvet.workers.sources import open_without_waiting

Job = ScanJob | CallJob

MOST_AT_ONCE = 250  # Linux passes no more in one message
_OUT_OF_DESCRIPTORS = (errno.EMFILE, errno.ENFILE)


def largest_batch(workers: int) -> int:
    """Return how many files each worker may get at once, so that together they take half of a process's allowance."""
    allowance = os.sysconf("SC_OPEN_MAX") if sys.platform == "linux" else 1024
    return max(1, min(MOST_AT_ONCE, allowance // 2 // workers))


def hand_over(jobs: Sequence[Job], channel: socket.socket) -> list[Job]:
    """Pass the jobs' files. Return the jobs to send, which are fewer if this process ran out of descriptors."""
    ready: list[Job] = []
    descriptors: list[int] = []
    try:
        for job in jobs:
            if isinstance(job, ScanJob) and isinstance(job.source, str):
                try:
                    descriptors.append(open_without_waiting(job.source, os.O_RDONLY | os.O_NOCTTY))
                    job = job._replace(opened=len(descriptors) - 1)
                except OSError as error:
                    if error.errno in _OUT_OF_DESCRIPTORS and ready:
                        break
                    job = job._replace(opened=error)
            ready.append(job)
        while descriptors and not _send(channel, descriptors):
            time.sleep(0.01)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
    return ready


@contextmanager
def taken_over(jobs: list[Job], channel: socket.socket | None) -> Iterator[list[Job]]:
    """In the worker: give the jobs with their own descriptors, and close those afterwards."""
    if channel is None or not any(map(_has_file, jobs)):
        yield jobs
        return
    descriptors = socket.recv_fds(channel, 1, MOST_AT_ONCE)[1]
    try:
        yield [job._replace(opened=descriptors[job.opened]) if _has_file(job) else job for job in jobs]  # type: ignore
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _has_file(job: Job) -> bool:
    return isinstance(job, ScanJob) and isinstance(job.opened, int)


def _send(channel: socket.socket, descriptors: list[int]) -> bool:
    try:
        socket.send_fds(channel, [b"."], descriptors, socket.MSG_NOSIGNAL)
    except OSError as error:
        if error.errno == errno.ETOOMANYREFS:  # the user's processes have too many under way just now
            return False
        raise
    return True
