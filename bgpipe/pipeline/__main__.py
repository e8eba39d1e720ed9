"""``python -m bgpipe.pipeline`` runs one job, as a rule's ``shell:`` gives it."""

import sys

from bgpipe.pipeline.running.command import main

try:
    sys.exit(main(sys.argv[1:]))
except KeyboardInterrupt:
    sys.exit(130)
