"""`advqa` without its start-up: each command is a fork of a process that has done the imports.

`python warm.py FOLDER` serves, and writes the `advqa` program into FOLDER when it is ready.
"""

import gc
import json
import os
import socket
import sys
import traceback
from pathlib import Path

from advqa.adversaries import Bank
from advqa.core import bundled_sample
from advqa.workflow.cli import main

CLIENT = """#!{python} -IS
import json, os, socket, sys
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
link.connect({address!r})
request = json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)])
socket.send_fds(link, [request.encode()], [1, 2])
sys.exit(int(link.recv(8) or 1))
"""
SLOW = (
    "advqa.workflow.hardening.stages",
    "advqa.workflow.jobs.fitting",
    "advqa.search.methods.bayes",
    "deepspeed",
    "matplotlib.figure",
    "mlflow.pyfunc",
    "mlflow.store.tracking.sqlalchemy_store",
    "scipy.stats",
    "torch._dynamo",
    "transformers.models.bert.modeling_bert",
    "transformers.models.gpt2.modeling_gpt2",
    "transformers.models.m2m_100.modeling_m2m_100",
)


def answer(link):
    request, streams, *_ = socket.recv_fds(link, 2**20, 2)
    arguments, folder, variables = json.loads(request)
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
    os.chdir(folder)
    os.environ.update(variables)
    status = main(arguments)
    sys.stdout.flush()
    link.send(str(status).encode())


def serve(folder):
    for module in SLOW:
        __import__(module)
    Bank(bundled_sample()[:2]).attack(["add-sent"])  # Loads spaCy's pipeline and the tables.
    gc.freeze()
    address = str(folder / "socket")
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(address)
    listener.listen()
    (folder / "client").write_text(CLIENT.format(python=sys.executable, address=address))
    (folder / "client").chmod(0o755)
    (folder / "client").rename(folder / "advqa")
    while True:
        link, _ = listener.accept()
        if not os.fork():
            try:
                answer(link)
            except BaseException:
                traceback.print_exc()
            os._exit(0)
        link.close()
        os.wait()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
