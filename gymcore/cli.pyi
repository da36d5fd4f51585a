from gymcore_tools.cli import *
