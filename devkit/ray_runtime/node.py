"""One Ray node on loopback, until standard input ends. Prints the node's id when it is up.

This stands for `ray start`, whose head asks the clouds' metadata services where it is, even with
the dashboard and usage statistics off. It runs Ray's own control server, raylet and workers, and
leaves out the dashboard and the agents, which cost seconds to start and which Freshet does not use.
"""

import argparse
import os
import signal
import socket
import sys
from typing import Any

from ray._private import node, parameter, ray_constants, services

HOST = "127.0.0.1"

# A raylet insists on starting its agents, and ends when one does.
IDLE_AGENT = 'sh -c "exec sleep infinity"'

SYSTEM_CONFIG = {
    # A node that refuses connections is soon dead, but a slow one has half a minute.
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 3,
    # The nodes share this machine with other work.
    "memory_monitor_refresh_ms": 0,
    "worker_niceness": 0,
    "local_fs_capacity_threshold": 1.0,
    "enable_metrics_collection": False,
    "event_stats": False,
}


def leave_out_services() -> None:
    # A raylet wants this agent's port. Nobody else can have it, and nothing listens there.
    unused = socket.socket()
    unused.bind((HOST, 0))
    start_process = services.start_ray_process

    def start_without_agents(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type == ray_constants.PROCESS_TYPE_RAYLET:
            command += [  # The last of a flag counts.
                f"--dashboard_agent_command={IDLE_AGENT}",
                f"--runtime_env_agent_command={IDLE_AGENT}",
                "--metrics-agent-port=-1",
                "--metrics_export_port=-1",
                "--dashboard_agent_listen_port=-1",
                f"--runtime_env_agent_port={unused.getsockname()[1]}",
            ]
        return start_process(command, process_type, **options)

    services.start_ray_process = start_without_agents
    node.Node.start_api_server = lambda *_, **__: None


def start(arguments: argparse.Namespace) -> Any:
    sockets = f"{arguments.folder}/{os.getpid()}"
    parameters = parameter.RayParams(
        node_ip_address=HOST,
        num_cpus=arguments.cpus,
        memory=arguments.memory,
        object_store_memory=128 << 20,
        # Having found a TPU, Ray would ask a metadata service about it.
        num_gpus=0,
        resources={"TPU": 0},
        temp_dir=arguments.folder,
        raylet_socket_name=f"{sockets}.raylet",
        plasma_store_socket_name=f"{sockets}.store",
        include_log_monitor=False,
        no_monitor=True,
    )
    if arguments.head:
        parameters.update(gcs_server_port=arguments.port, _system_config=SYSTEM_CONFIG)
    else:
        parameters.update(gcs_address=f"{HOST}:{arguments.port}")
    return node.Node(parameters, head=arguments.head, shutdown_at_exit=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--head", action="store_true")
    parser.add_argument("--folder", required=True)
    for name in ("--port", "--cpus", "--memory"):
        parser.add_argument(name, type=int, required=True)
    arguments = parser.parse_args()
    if ray_constants.ENABLE_RAY_CLUSTER:
        sys.exit("Ray would not stay on loopback. Start nodes through devkit/ray.py")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # As a script's background job inherits it.
    leave_out_services()
    print(f"The node {start(arguments).node_id} is up", flush=True)
    sys.stdin.read()
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
