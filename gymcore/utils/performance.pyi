from gymcore_tools.performance import *
