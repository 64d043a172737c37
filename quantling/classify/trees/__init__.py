"""Decision trees and forests.

No library gives partykit's or rpart's trees, or splits a factor by sets of levels. Apart from two
short loops for random forests, the code is plain NumPy, since compiling it would make each new
session wait ten seconds. It is quick because each step handles all the nodes at one depth, of many
trees at once.
"""
