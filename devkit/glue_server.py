"""Runs moto's server with the check that it lacks: Glue refuses an update of an old version.

Without it, two writers that race overwrite each other's commits.
"""

import threading
from unittest.mock import patch

from moto.core.responses import ActionResult
from moto.glue.exceptions import GlueClientError
from moto.glue.responses import GlueResponse
from moto.server import main

_updating = threading.Lock()
_update_table = GlueResponse.update_table


def _update_latest_version(response: GlueResponse) -> ActionResult:
    update = response.parameters
    with _updating:
        table = response.glue_backend.get_table(
            update["DatabaseName"], update["TableInput"]["Name"]
        )
        if update.get("VersionId") not in (None, table.as_dict()["VersionId"]):
            raise GlueClientError("ConcurrentModificationException", "The table has changed.")
        return _update_table(response)


if __name__ == "__main__":
    with patch.object(GlueResponse, "update_table", _update_latest_version):
        main()
