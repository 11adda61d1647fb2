"""Runs the work units of a Freshet server as Ray tasks.

    server <-> driver.py <-> Ray <-> task.py <-> `freshet unit`

The server plans, retries and commits. This package only carries bytes, and never looks inside them.
"""

# Always Freshet's own release: the server, the driver and the workers must agree on it.
__version__ = "0.1.0"
