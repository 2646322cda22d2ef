"""Runs `torchrun` or `accelerate launch` with their meeting point on loopback.

Left alone, torch's store listens on every interface. The launchers share one that is open already.
"""

import os
import socket
import sys

from torch.distributed import TCPStore

listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore(
    "127.0.0.1", port, None, True, multi_tenant=True, master_listen_fd=listener.detach()
)
os.environ["GLOO_SOCKET_IFNAME"] = "lo"

launcher, *arguments = sys.argv[1:]
if launcher == "torchrun":
    from torch.distributed.run import main

    main(["--master-addr=127.0.0.1", f"--master-port={port}", *arguments])
else:
    from accelerate.commands.launch import main

    sys.argv[1:] = [f"--main_process_port={port}", *arguments]
    main()
