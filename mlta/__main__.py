import sys

from mlta.cli import main

sys.exit(main())
