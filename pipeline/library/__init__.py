"""What `import evalfleet` offers: runs and scores inside someone else's process."""

import logging

logging.getLogger("evalfleet").addHandler(logging.NullHandler())  # the host decides what is printed
