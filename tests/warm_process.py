"""A process that imports some modules once, and then forks itself for each program that `warm_start` asks for.

`python warm_process.py FOLDER LISTENER MODULE...` It ends when its input closes.
"""

import fcntl
import gc
import os
import pickle
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

NUMBER = struct.Struct("i")


def forked_for_a_caller(listener, modules):
    """Returns only in a fork, with its caller's connection."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        while modules:  # Not before the first call, which many runs never make.
            import_module(modules.pop(0))
        gc.freeze()
        caller, _ = listener.accept()
        if not os.fork():
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return caller
        caller.close()
    os._exit(0)


def report_on(pid, caller):
    """Acts as the program's parent. The number stays the program's until the caller has heard of its end."""
    with suppress(OSError):
        caller.sendall(NUMBER.pack(pid))
        end = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        caller.sendall(NUMBER.pack(end.si_status if end.si_code == os.CLD_EXITED else -end.si_status))
        caller.recv(1)
    os.waitpid(pid, 0)
    os._exit(0)


def renumber(descriptors, numbers):
    aside = [fcntl.fcntl(one, fcntl.F_DUPFD, max(*descriptors, *numbers) + 1) for one in descriptors]
    for one in descriptors:
        os.close(one)
    for one, number in zip(aside, numbers, strict=True):
        os.dup2(one, number)
        os.close(one)


def run(command):
    """Runs a script, or `python -P -m MODULE`."""
    if command[0] == sys.executable:
        sys.argv = command[3:]
        sys.modules.pop(sys.argv[0], None)
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.argv = command
        runpy.run_path(command[0], run_name="__main__")


def main():
    import warm_start

    del sys.path[0]  # The tests' files are not the program's modules.
    warm_start.Forked.sockets = sys.argv[1]
    caller = forked_for_a_caller(socket.socket(fileno=int(sys.argv[2])), sys.argv[3:])
    descriptors = socket.recv_fds(caller, 1, 16)[1]
    with caller.makefile("rb") as request:
        command, environment, folder, group, numbers = pickle.load(request)
    if pid := os.fork():
        for one in descriptors:
            os.close(one)
        report_on(pid, caller)
    caller.close()
    renumber(descriptors, numbers)
    os.setpgid(0, group)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    subprocess.Popen = warm_start.Forked
    run(command)


if __name__ == "__main__":
    main()
