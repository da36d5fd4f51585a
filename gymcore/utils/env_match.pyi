from gymcore_tools.env_match import *
