"""`python -m pose_sim` is the `pose_sim` command."""

import sys

from pose_sim.cli import main

sys.exit(main())
