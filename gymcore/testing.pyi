from gymcore_tools.testing import *
