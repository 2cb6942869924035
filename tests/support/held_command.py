"""A command that tells a test that it has started, and exits with the code that it is sent."""

import os
import socket
import sys

port, name = sys.argv[1:]
with socket.create_connection(("127.0.0.1", int(port))) as test:
    print(name, "is held", flush=True)
    test.sendall(" ".join([name, str(os.getpid()), "\n"]).encode())
    sys.exit(int(test.recv(8) or 70))
