"""The process of shared_driver.py, in Ray's own environment."""

import socket
import sys
import threading

from freshet_ray import driver


def serve(relay, program):
    with relay:
        _, [server], _, _ = socket.recv_fds(relay, 1, 1)
        with open(server, "r+b", buffering=0) as stream:
            driver.serve(stream, stream, program)


def main(address, program, path):
    driver.connect(address)
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        while True:
            threading.Thread(target=serve, args=(listener.accept()[0], program)).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
