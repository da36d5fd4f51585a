"""What compiled code runs on, and Python's side of it. A cached kernel needs no more than this."""
