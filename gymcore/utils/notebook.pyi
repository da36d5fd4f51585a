from gymcore_tools.notebook import *
