import sys

from advqa.workflow.cli import main

if __name__ == "__main__":
    sys.exit(main())
