import sys

from artifactize.cli.main import main

sys.exit(main())
