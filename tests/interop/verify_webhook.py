"""Verifies one delivery with the Standard Webhooks library.

The argument is a JSON file: {"secret": "whsec_...", "headers": {...}, "body": "..."}.
A bad signature ends in a traceback.
"""

import json
import sys
from pathlib import Path

from standardwebhooks import Webhook

delivery = json.loads(Path(sys.argv[1]).read_text())
Webhook(delivery["secret"]).verify(delivery["body"], delivery["headers"], json_parse=False)
