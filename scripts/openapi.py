"""Print the description of the HTTP API, from which the page's types are generated."""

import json

from ripplecast.server.app import create_app
from ripplecast.server.workspace import Workspace

if __name__ == "__main__":
    print(json.dumps(create_app(Workspace()).openapi()))
