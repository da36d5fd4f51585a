from gymcore_tools.env_checker import *
