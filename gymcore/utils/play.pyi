from gymcore_tools.play import *
